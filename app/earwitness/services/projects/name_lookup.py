"""Clips and annotators come into being when first named."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, SQLColumnExpression, bindparam, func, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from earwitness.db.bulk import chunks, insert_rows, reserve_ids, select_among
from earwitness.db.tables import Annotator, Clip, Document, Project
from earwitness.errors import InvalidInput
from earwitness.names import (
    MAX_NAME_LENGTH,
    MORE_DIGITS,
    alphabetical,
    clean_name,
    did_you_mean,
    file_key,
    folded,
)
from earwitness.segments import whole_key
from earwitness.services.projects import aliases, pseudonyms

T = TypeVar("T")
Table = type[Clip] | type[Annotator]
_SUGGESTED_FROM = 50
_COUNT_ANSWERS = (
    update(Annotator)
    .where(Annotator.id == bindparam("who"))
    .values(annotation_count=Annotator.annotation_count + bindparam("change"))
)


def kind_of(table: Table) -> aliases.Member:
    return "clip" if table is Clip else "annotator"


def find(session: Session, project: Project, table: Table, names: Iterable[str]) -> dict[str, int]:
    query = select(table.name, table.id).where(table.project_id == project.id)
    return dict(chain.from_iterable(select_among(session, query, table.name, names)))


def ensure(
    session: Session, project: Project, table: Table, names: Sequence[str], import_id: int | None = None
) -> dict[str, int]:
    """Return the ids of these distinct names. The caller has the project's lock, and resolves aliases."""
    names = sorted(names)  # the order of the index
    ids = find(session, project, table, names)
    if project.storing not in (None, import_id):
        ids |= _adopt(session, project, table, [name for name in names if name not in ids])
    new = [name for name in names if name not in ids]
    if not new:
        return ids
    numbers = reserve_ids(session, table.__tablename__, len(new))
    columns: dict[str, Iterable[object]] = {"id": numbers, "project_id": repeat(project.id), "name": new}
    if table is Clip:
        columns["file_name"] = map(file_key, new)
        columns["sort_key"] = map(alphabetical, new)
        columns["whole_key"] = map(whole_key, new)
    _count_new(project, table, len(new))
    made_by = {} if import_id is None else {"import_id": import_id}
    insert_rows(session, table, list(columns), zip(*columns.values(), strict=False), made_by)
    if table is Annotator:
        pseudonyms.give(session, project, numbers)
    return ids | dict(zip(new, numbers, strict=True))


def _adopt(session: Session, project: Project, table: Table, names: list[str]) -> dict[str, int]:
    """Take those that the import which is being stored has made, and which are still hidden."""
    taken = update(table).filter_by(project_id=project.id, import_id=project.storing).values(import_id=None)
    ids: dict[str, int] = {}
    for chunk in chunks(names):
        ids.update(
            session.connection()
            .execute(taken.where(table.name.in_(chunk)).returning(table.name, table.id))
            .all()
        )
    _count_new(project, table, len(ids))
    return ids


def _count_new(project: Project, table: Table, count: int) -> None:
    if table is Clip:
        project.clip_count += count
    else:
        project.annotator_count += count


def count_answers(session: Session, project: Project, changes: Mapping[int, int]) -> None:
    """Add to the numbers of answers, by annotator id. Whoever adds or deletes answers calls this."""
    project.annotation_count += sum(changes.values())
    if rows := [{"who": who, "change": change} for who, change in changes.items() if change]:
        session.connection().execute(_COUNT_ANSWERS, rows)


def require(session: Session, project: Project, table: Table, names: Sequence[str]) -> list[int]:
    """Return the distinct ids of names that must exist."""
    names = aliases.resolve(session, project, kind_of(table), [clean_name(n, kind_of(table)) for n in names])
    ids = find(session, project, table, names)
    for name in names:
        if name not in ids:
            raise InvalidInput(unknown(session, project, table, name))
    return sorted(set(ids.values()))


def welcome(session: Session, project: Project, names: Sequence[str]) -> list[int]:
    """Return the distinct ids of annotators who may be new."""
    names = aliases.resolve(session, project, "annotator", [clean_name(name, "annotator") for name in names])
    return sorted(ensure(session, project, Annotator, list(set(names))).values())


def names_of(session: Session, table: Table, ids: Iterable[int]) -> dict[int, str]:
    """Those that have been deleted are left out."""
    return dict(chain.from_iterable(select_among(session, select(table.id, table.name), table.id, set(ids))))


def clip_holds(text: str) -> ColumnElement[bool]:
    """Choose the clips that have a text in their name, whatever its letter case and accents."""
    return func.replace(Clip.sort_key, MORE_DIGITS, "").contains(folded(text), autoescape=True)


def unknown(session: Session, project: Project, table: Table, name: str) -> str:
    """Say that a name is unknown, and suggest one that holds it or that sorts near it."""
    own, typed = select(table.name).where(table.project_id == project.id), name.strip()[:MAX_NAME_LENGTH]
    for current in aliases.find(session, project, kind_of(table), [typed]).values():
        return f"The {kind_of(table)} {typed!r} is named {current!r} now. Use that name."
    if table is Clip:
        holding = list(session.scalars(own.where(clip_holds(file_key(typed))).limit(_SUGGESTED_FROM)))
    else:
        holding = [each for each in session.scalars(own) if folded(typed) in folded(each)][:_SUGGESTED_FROM]
    queries = (
        own.where(table.name < typed).order_by(table.name.desc()),
        own.where(table.name > typed).order_by(table.name),
    )
    before, after = (session.scalars(query.limit(_SUGGESTED_FROM)).all() for query in queries)
    suggestion = did_you_mean(typed, holding, 0.2) if holding else did_you_mean(typed, (*before, *after), 0.8)
    return f"Project {project.name!r} has no {kind_of(table)} named {typed!r}.{suggestion}"


def with_excluded_ids(session: Session, project: Project, request: Document) -> Document:
    """Stored settings name the annotators in `exclude` by id, so that they follow a rename."""
    return {**request, "exclude": require(session, project, Annotator, request["exclude"])}


def with_excluded_names(session: Session, settings: Document) -> Document:
    return {**settings, "exclude": sorted(names_of(session, Annotator, settings["exclude"]).values())}


def of_clip(column: SQLColumnExpression[T], clip_id: InstrumentedAttribute[Any]) -> ColumnElement[T]:
    """Look up a clip's column for each row of a table that has few. A join might go through all the clips."""
    return select(column).where(Clip.id == clip_id).correlate(clip_id.class_).scalar_subquery()


def in_project(
    clip_id: InstrumentedAttribute[int], project: Project, cursor: str | None = None
) -> ColumnElement[bool]:
    """Choose such a table's rows. The span of the project's clip ids leaves out most others' unread."""
    own = Clip.project_id == project.id
    first, last = (select(end(Clip.id)).where(own).scalar_subquery() for end in (func.min, func.max))
    # Given two lower bounds, SQLite would seek to this one and not to the page's.
    return (clip_id <= last if cursor else clip_id.between(first, last)) & (
        of_clip(Clip.project_id, clip_id) == project.id
    )


def all_ids(session: Session, project_id: int, table: Table) -> Sequence[int]:
    return session.connection().scalars(select(table.id).where(table.project_id == project_id)).all()


def remaining(
    session: Session, project: Project, table: Table, ids: Sequence[int], revision: int
) -> list[bool]:
    """Mark the ids, read at `revision`, that have not been deleted while a job computed."""
    if revision == project.revision:
        return [True] * len(ids)
    stored = set(all_ids(session, project.id, table))
    return [number in stored for number in ids]
