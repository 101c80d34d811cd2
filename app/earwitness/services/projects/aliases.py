"""After a rename the old name is an alias: whatever is sent under it goes to the new name.

An address takes only the current name, so that deleting under an old one destroys nothing.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain, islice
from posixpath import normpath
from typing import Any, Literal

import polars as pl
from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from earwitness import replies, segments
from earwitness.choices import Named
from earwitness.db.bulk import chunks, insert_rows, select_among
from earwitness.db.tables import Alias, Annotator, Clip, Project
from earwitness.errors import InvalidInput, NotFound
from earwitness.names import DOT_STEP, addressable, folded, tag_key
from earwitness.replies import Listing
from earwitness.services import paging
from earwitness.services.paging import Page
from earwitness.services.projects.tagset import TagSet

Member = Literal["clip", "annotator"]
_TABLES: dict[Member, type[Clip | Annotator]] = {"clip": Clip, "annotator": Annotator}
_TARGETS: dict[Named, str] = {"clip": "clip_id", "annotator": "annotator_id", "tag": "slot"}


def find(session: Session, project: Project, kind: Named, names: Iterable[str]) -> dict[str, str]:
    """Return the current name for each that is an alias."""
    if kind == "tag":
        current = {tag_key(alias): tag for alias, tag in of_tags(session, project).items()}
        return {name: current[key] for name in names if (key := tag_key(name)) in current}
    query = _with_current_name(kind).where(Alias.project_id == project.id)
    return dict(chain.from_iterable(select_among(session, query, Alias.name, names)))


def changes(session: Session, project: Project, kind: Member, names: Collection[str]) -> dict[str, str]:
    """Return the name to store each under, where that is another: an alias's, or its own made tidy."""
    found = _own_changes(session, project, kind, names)
    marked = [name for name in names if segments.MARK in name] if kind == "clip" else []
    return found | _following(session, project, {name: found.get(name, name) for name in marked})


def _following(session: Session, project: Project, names: Mapping[str, str]) -> dict[str, str]:
    """A segment that is not stored goes where its recording's name does."""
    parts = {sent: name.rpartition(segments.MARK) for sent, name in names.items() if segments.whole_key(name)}
    if not (current := find(session, project, "clip", {recording for recording, _, _ in parts.values()})):
        return {}
    query = select(Clip.name).where(Clip.project_id == project.id)
    stored = {name for rows in select_among(session, query, Clip.name, names.values()) for (name,) in rows}
    moved = {
        sent: current[recording] + mark + times
        for sent, (recording, mark, times) in parts.items()
        if recording in current and names[sent] not in stored
    }
    again = find(session, project, "clip", moved.values())
    return {sent: again.get(name, name) for sent, name in moved.items()}


def _own_changes(session: Session, project: Project, kind: Member, names: Collection[str]) -> dict[str, str]:
    found, table = find(session, project, kind, names), _TABLES[kind]
    odd = [name for name in names if _is_untidy(name) and name not in found]
    if not odd:
        return found
    stored = select_among(session, select(table.name).where(table.project_id == project.id), table.name, odd)
    tidy = {name: tidied(name, kind) for name in set(odd).difference(*chain.from_iterable(stored))}
    _require_one_file_each({name: tidy.get(name, name) for name in names})
    current = find(session, project, kind, tidy.values())
    return found | {name: current.get(new, new) for name, new in tidy.items() if new != name}


def _is_untidy(name: str) -> bool:
    return bool(DOT_STEP.search(name)) or (segments.MARK in name and segments.canonical(name) != name)


def tidied(name: str, kind: Named) -> str:
    name = addressable(name, kind)
    return segments.canonical(name) if kind == "clip" else name


def resolve(session: Session, project: Project, kind: Member, names: Sequence[str]) -> list[str]:
    changed = changes(session, project, kind, set(names))
    return [changed.get(name, name) for name in names]


def applied(session: Session, project: Project, kind: Member, names: pl.Series) -> pl.Series:
    changed = changes(session, project, kind, names.unique().to_list())
    return names.replace(changed) if changed else names


def of_tags(session: Session, project: Project) -> dict[str, str]:
    query = select(Alias.name, Alias.slot).where(Alias.project_id == project.id, Alias.kind == "tag")
    return {name: project.tags[slot] for name, slot in session.execute(query) if slot is not None}


class SentTags(TagSet):
    """A project's tags, found under their aliases too."""

    def __init__(self, session: Session, project: Project) -> None:
        super().__init__(project.tags)
        self._session, self._project = session, project

    def find(self, name: str) -> int | None:
        column = super().find(name)
        return super().find(self._current.get(tag_key(name), name)) if column is None else column

    @cached_property
    def _current(self) -> dict[str, str]:
        return {tag_key(alias): tag for alias, tag in of_tags(self._session, self._project).items()}


def add(session: Session, project: Project, kind: Named, targets: Iterable[tuple[str, int]]) -> None:
    """Take pairs of a name that nothing has any more, and the id or slot that it stands for."""
    rows = ((project.id, kind, name, target) for name, target in targets)
    insert_rows(session, Alias, ("project_id", "kind", "name", _TARGETS[kind]), rows)


def release(session: Session, project: Project, kind: Named, names: Collection[str]) -> int:
    """Free these names, for something that is about to take them. Returns how many were aliases."""
    if kind == "tag":
        keys = set(map(tag_key, names))
        names = [alias for alias in of_tags(session, project) if tag_key(alias) in keys]
    own = delete(Alias).where(Alias.project_id == project.id, Alias.kind == kind).returning(Alias.id)
    return sum(len(session.scalars(own.where(Alias.name.in_(chunk))).all()) for chunk in chunks(names))


def adopt_segments(session: Session, project: Project) -> None:
    """Let the one spelling of a segment find a clip that was stored under another."""
    marked = Clip.name.contains(segments.MARK, autoescape=True)
    query = select(Clip.name, Clip.id).where(Clip.project_id == project.id, marked).order_by(Clip.id)
    stored = dict(session.execute(query).all())
    targets = {
        new: number for name, number in stored.items() if (new := segments.canonical(name)) not in stored
    }
    release(session, project, "clip", targets)
    add(session, project, "clip", targets.items())


def listing(
    session: Session, project: Project, page: Page, kind: Named | None, search: str = ""
) -> Listing[replies.Alias]:
    """`search` is a part of the earlier name, or of the current one."""
    query = (
        select(Alias.kind, Alias.name, Clip.name, Annotator.name, Alias.slot)
        .outerjoin(Clip, Clip.id == Alias.clip_id)
        .outerjoin(Annotator, Annotator.id == Alias.annotator_id)
        .where(Alias.project_id == project.id, *([Alias.kind == kind] if kind else []))
    )
    if text := folded(search.strip()):
        later = query.add_columns(Alias.id).where(Alias.id > (page.position() or [0])[0]).order_by(Alias.id)
        found = (
            row.id
            for row in session.execute(later)
            if text in folded(row[1]) or text in folded(row[2] or row[3] or project.tags[row[4]])
        )
        query = query.where(Alias.id.in_(list(islice(found, page.limit + 1))))
    rows, cursor = paging.fetch(session, query, page, Alias.id)
    items: list[replies.Alias] = [
        {"kind": row[0], "name": row[1], "into": row[2] or row[3] or project.tags[row[4]]} for row in rows
    ]
    return {"items": items, "next": cursor}


def remove(session: Session, project: Project, kind: Named, name: str) -> None:
    if not release(session, project, kind, [name.strip()]):
        raise NotFound(f"No {kind} of project {project.name!r} has the alias {name[:80]!r}.")


def _require_one_file_each(tidy: Mapping[str, str]) -> None:
    first: dict[str, str] = {}
    for name, new in tidy.items():
        other = first.setdefault(new, name)
        if other != name and normpath(other).count("../") != normpath(name).count("../"):
            raise InvalidInput(
                f"{other!r} and {name!r} would both be the clip {new!r}. Write their folders out."
            )


@cache
def _with_current_name(kind: Member) -> Select[*tuple[Any, ...]]:
    table = _TABLES[kind]
    return select(Alias.name, table.name).join(table).where(Alias.kind == kind)
