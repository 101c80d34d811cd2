"""Taking an import back. All that would change is found by reading, so a dry run holds up no writer."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import polars as pl
from sqlalchemy import delete, literal, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.bulk import chunks, copy_rows, select_frame, update_rows, upsert
from earwitness.db.tables import (
    Alias,
    Annotation,
    Annotator,
    Clip,
    Gold,
    Import,
    Project,
    Repeats,
    ReplacedRuling,
    ReplacedSplit,
    Ruling,
    Vector,
)
from earwitness.errors import Conflict
from earwitness.services.audio import audio_links, clips
from earwitness.services.models import model_answers
from earwitness.services.projects import name_lookup, projects, tags
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import replaced
from earwitness.services.votes.replaced import KEPT_IN, KEYS, Votes

_FIELDS = ("split", "group")


@dataclass(frozen=True)
class _Rows:
    """A project's answers, or its gold, by what becomes of them."""

    table: Votes
    removed: pl.DataFrame
    restored: pl.DataFrame
    repeated: pl.DataFrame  # a later import gave them too, and becomes their `import_id`
    remaining: pl.DataFrame  # all but the removed, as they will be


def take_back(session: Session, project: Project, number: int, dry_run: bool) -> replies.Undone:
    entry = projects.numbered(session, project, Import, number)
    if entry.undone_at is not None:
        raise Conflict(f"Import {number} has been taken back already. To have it again, import its file.")
    clip_ids, later = name_lookup.all_ids(session, project.id, Clip), _later_repeats(session, entry)
    answers, gold = (_sort_rows(session, table, entry, clip_ids, later) for table in (Annotation, Gold))
    remaining = pl.concat([answers.remaining, gold.remaining])
    splits, later_splits = _splits(session, entry)
    in_use = _clips_in_use(session, entry, {change["id"]: change for change in splits})
    made = {
        Clip: _made(session, Clip, entry, remaining, "clip_id", in_use),
        Annotator: _made(session, Annotator, entry, remaining, "annotator_id", set()),
    }
    added, current = [name for slot in entry.slots if (name := project.tags[slot])], TagSet(project.tags)
    asked = set(compress(current.names, current.unpack(remaining["asked"].unique().to_list()).any(axis=0)))
    own = sum(len(rows.removed) + len(rows.restored) + len(rows.repeated) for rows in (answers, gold))
    result: replies.Undone = {
        "dry_run": dry_run,
        "annotations": {"removed": len(answers.removed), "restored": len(answers.restored)},
        "gold": {"removed": len(gold.removed), "restored": len(gold.restored)},
        "splits_restored": len(splits),
        "clips_removed": len(made[Clip].filter(~pl.col("stays"))),
        "annotators_removed": len(made[Annotator].filter(~pl.col("stays"))),
        "tags_removed": [name for name in added if name not in asked],
        "left": {
            "changed": max(0, entry.written - own),
            "repeated": len(answers.repeated) + len(gold.repeated),
            "splits": later_splits,
            "tags": [name for name in added if name in asked],
        },
    }
    if dry_run:
        return result

    project.revision += 1
    touched = pl.concat([answers.removed, gold.removed])["clip_id"].unique()
    names = name_lookup.names_of(session, Clip, touched).values()
    _restore_rulings(session, project, entry, gold)
    for rows in (answers, gold):
        _hand_over(session, entry, rows, clip_ids, later)
        replaced.restore(session, rows.table, entry.id, clip_ids, project.revision)
    lost = answers.removed["annotator_id"].value_counts().rows()
    name_lookup.count_answers(session, project, {who: -count for who, count in lost})
    clips.set_fields(session, project, splits, entry.id)
    audio_links.relink(session, project, names)
    for table, members in made.items():
        _remove_made(session, project, table, members)
    for name in result["tags_removed"]:
        tags.remove(session, project, name)
    session.execute(delete(Repeats).where(Repeats.import_id == entry.id))
    for kept in (ReplacedSplit, ReplacedRuling):
        own_clips = name_lookup.in_project(kept.clip_id, project)
        session.connection().execute(delete(kept).where(own_clips, kept.replaced_by == entry.id))
    model_answers.forget_soon(session, project)
    entry.undone_at = time.time()
    return result


def _later_repeats(session: Session, entry: Import) -> pl.DataFrame:
    """For each answer, the first later import that gave it as it was stored."""
    query = select(Repeats.import_id, Repeats.keys).join(Import).order_by(Import.id)
    found = KEYS.to_frame().with_columns(heir=pl.lit(0, pl.Int64))
    for number, keys in session.execute(
        query.where(Import.project_id == entry.project_id, Import.id > entry.id)
    ):
        found.vstack(replaced.unpack_keys(keys).with_columns(heir=pl.lit(number, pl.Int64)), in_place=True)
    return found.unique(list(KEYS), keep="first")


def _sort_rows(
    session: Session, table: Votes, entry: Import, clip_ids: Sequence[int], later: pl.DataFrame
) -> _Rows:
    def read(source: Any, *conditions: Any) -> pl.DataFrame:
        who = source.annotator_id if table is Annotation else literal(0)
        query = select(source.clip_id, who, source.import_id, source.asked).where(*conditions)
        schema = pl.Schema({**KEYS, "import_id": pl.Int64, "asked": pl.Binary})
        return select_frame(session, query, source.clip_id, clip_ids, schema)

    stored, key = read(table), list(KEYS)
    is_own = pl.col("import_id").eq_missing(entry.id)
    repeated = stored.filter(is_own).join(later, key).with_columns(import_id="heir").drop("heir")
    own = stored.filter(is_own).join(repeated, key, "anti")
    earlier = read(KEPT_IN[table], KEPT_IN[table].replaced_by == entry.id)
    restored = earlier.join(own, key, "semi")
    remaining = pl.concat([stored.filter(~is_own), repeated, restored])
    return _Rows(table, own.join(earlier, key, "anti"), restored, repeated, remaining)


def _hand_over(
    session: Session, entry: Import, rows: _Rows, clip_ids: Sequence[int], later: pl.DataFrame
) -> None:
    """Later imports that repeated or replaced its rows take its place, so that they too can be taken back."""
    old: Any = KEPT_IN[rows.table]
    key = [column.name for column in rows.table.__table__.primary_key]
    query = select(old.clip_id, getattr(old, "annotator_id", literal(0)), old.replaced_by)
    schema = pl.Schema({**KEYS, "replaced_by": pl.Int64})
    covered = select_frame(session, query.where(old.import_id == entry.id), old.clip_id, clip_ids, schema)
    covered = covered.join(later, list(KEYS), "left").with_columns(
        import_id=pl.min_horizontal("heir", "replaced_by")
    )
    repeated = covered.filter(pl.col("import_id") < pl.col("replaced_by"))
    for table, frame in ((rows.table, rows.repeated[key]), (old, repeated[*key, "replaced_by"])):
        heirs = (rows.repeated if table is rows.table else repeated)["import_id"]
        update_rows(session, table, [*frame.columns, "import_id"], frame.hstack([heirs]).iter_rows())
        for heir, count in heirs.value_counts().rows():
            session.get_one(Import, heir).written += count
    for chunk in chunks(covered["clip_id"].unique()):
        session.connection().execute(delete(old).where(old.clip_id.in_(chunk), old.import_id == entry.id))
    passed = pl.concat([each.select(*key, "import_id") for each in (covered, rows.repeated)])
    for (heir,), keys in passed.group_by("import_id"):
        own = ((*row, entry.id) for row in keys[key].iter_rows())
        copy_rows(session, old, old, [*key, "replaced_by"], own, {"replaced_by": heir})


def _restore_rulings(session: Session, project: Project, entry: Import, gold: _Rows) -> None:
    restored = set(gold.restored["clip_id"])
    own = name_lookup.in_project(ReplacedRuling.clip_id, project)
    for old in session.scalars(select(ReplacedRuling).where(own).filter_by(replaced_by=entry.id)).all():
        if old.clip_id in restored and project.tags[old.slot] is not None:
            values = {column.name: getattr(old, column.name) for column in Ruling.__table__.columns}
            session.execute(upsert(session, Ruling).values(values).on_conflict_do_nothing())


def _splits(session: Session, entry: Import) -> tuple[list[dict[str, Any]], int]:
    """Return the changes that restore splits and groups, and how many clips have had one set since."""
    query = select(Clip.id, Clip.name, Clip.split, Clip.group, ReplacedSplit).join(ReplacedSplit)
    changes, later = [], 0
    for clip in session.execute(
        query.where(Clip.project_id == entry.project_id).filter_by(replaced_by=entry.id)
    ):
        given = {key: value for key in _FIELDS if (value := getattr(clip[-1], f"new_{key}"))}
        back = {key: getattr(clip[-1], key) for key, value in given.items() if getattr(clip, key) == value}
        later += len(back) < len(given)
        if back:
            changes.append({"id": clip.id, "name": clip.name, **back})
    return changes, later


def _clips_in_use(session: Session, entry: Import, restored: dict[int, dict[str, Any]]) -> set[int]:
    """Those of the import's clips that have since got audio, a vector, a split, a group or another name."""
    own = select(Clip.id).where(Clip.project_id == entry.project_id, Clip.import_id == entry.id)
    has_more = (
        Clip.file_id.is_not(None) | Clip.id.in_(select(Vector.clip_id)) | Clip.id.in_(select(Alias.clip_id))
    )
    described = own.add_columns(Clip.split, Clip.group).where(
        Clip.split.is_not(None) | Clip.group.is_not(None)
    )
    return set(session.scalars(own.where(has_more))) | {
        row.id
        for row in session.execute(described)
        if any(restored.get(row.id, {}).get(key, getattr(row, key)) for key in _FIELDS)
    }


def _made(
    session: Session, table: name_lookup.Table, entry: Import, rows: pl.DataFrame, key: str, in_use: set[int]
) -> pl.DataFrame:
    """The clips or annotators that the import made: `id`, whether each `stays`, and for which import."""
    ids = session.scalars(select(table.id).filter_by(project_id=entry.project_id, import_id=entry.id)).all()
    users = rows.group_by(id=key).agg(pl.col("import_id").max(), stays=pl.lit(True))
    made = pl.DataFrame({"id": ids}, {"id": pl.Int64}).join(users, "id", "left")
    return made.with_columns(stays=pl.col("stays").is_not_null() | pl.col("id").is_in(list(in_use)))


def _remove_made(session: Session, project: Project, table: name_lookup.Table, made: pl.DataFrame) -> None:
    update_rows(session, table, ("id", "import_id"), made.filter("stays")["id", "import_id"].iter_rows())
    gone = made.filter(~pl.col("stays"))["id"]
    if table is Clip:
        names = name_lookup.names_of(session, Clip, gone).values()
        audio_links.unlink(session, project, names)
    for chunk in chunks(gone):
        session.connection().execute(delete(table).where(table.id.in_(chunk)))
    if table is Clip:
        project.clip_count -= len(gone)
        audio_links.relink(session, project, names)
    else:
        project.annotator_count -= len(gone)
