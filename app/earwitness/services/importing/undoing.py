"""Taking an import back. All that would change is found by reading, so a dry run holds up no writer."""

import time
from collections.abc import Sequence
from itertools import compress
from typing import Any

import polars as pl
from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db import hiding
from earwitness.db.bulk import among, update_rows, upsert
from earwitness.db.tables import (
    Alias,
    Annotation,
    Annotator,
    Clip,
    DrawnDetection,
    EventRuling,
    Gold,
    Handout,
    Import,
    Invitation,
    Participant,
    Project,
    Repeats,
    ReplacedGold,
    ReplacedRuling,
    ReplacedSplit,
    Ruling,
    ShownClip,
    Vector,
)
from earwitness.errors import Conflict
from earwitness.services.audio import audio_links, clips
from earwitness.services.importing import imported_tree
from earwitness.services.importing.imported_rows import ImportedRows
from earwitness.services.importing.imported_splits import FIELDS
from earwitness.services.models import model_answers
from earwitness.services.projects import name_lookup, projects, tags
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import erasures, replaced


def take_back(session: Session, project: Project, number: int, dry_run: bool) -> replies.Undone:
    """Its answers are only hidden here. Call `staging.discard_abandoned` after the commit."""
    entry = projects.numbered(session, project, Import, number)
    if entry.undone_at is not None:
        raise Conflict(f"Import {number} has been taken back already. To have it again, import its file.")
    both = answers, gold = ImportedRows(session, Annotation, entry), ImportedRows(session, Gold, entry)
    splits, later_splits = _splits(session, entry)
    in_use = _clips_in_use(session, entry, {change["id"]: change for change in splits})
    new_clips = _made(session, Clip, entry, both, in_use)
    new_people = _made(session, Annotator, entry, both, _people_in_use(session, entry))
    added, current = [name for slot in entry.slots if (name := project.tags[slot])], TagSet(project.tags)
    masks = answers.masks_left() + gold.masks_left() if added else []
    asked = set(compress(current.names, current.unpack(masks).sum(axis=0)))
    result: replies.Undone = {
        "dry_run": dry_run,
        "annotations": {"removed": len(answers.removed), "restored": len(answers.restored)},
        "gold": {"removed": len(gold.removed), "restored": len(gold.restored)},
        "splits_restored": len(splits),
        "clips_removed": len(new_clips.filter(stays=False)),
        "annotators_removed": len(new_people.filter(stays=False)),
        "tags_removed": [name for name in added if name not in asked],
        "left": {
            "changed": max(0, entry.written - len(answers) - len(gold)),
            "repeated": len(answers.repeated) + len(gold.repeated),
            "splits": later_splits,
            "tags": [name for name in added if name in asked],
        },
    }
    if dry_run:
        return result

    project.revision += 1
    touched = pl.concat([answers.removed, gold.removed])["clip_id"].unique()
    names = list(name_lookup.names_of(session, Clip, touched).values())
    _restore_rulings(session, project, entry, gold)
    for rows in both:
        rows.hand_over(project.revision)
    replaced.restore(session, Gold, entry.id, [*gold.removed["clip_id"], *gold.restored["clip_id"]])
    lost = answers.removed["annotator_id"].value_counts().rows()
    name_lookup.count_answers(session, project, {who: -count for who, count in lost})
    clips.set_fields(session, project, splits, entry.id)
    gone = name_lookup.names_of(session, Clip, new_clips.filter(stays=False)["id"]).values()
    audio_links.unlink(session, project, gone)
    project.clip_count -= _remove_made(session, Clip, new_clips)
    leaving = new_people.filter(stays=False)["id"].to_list()
    erasures.erase_again(session, project, leaving)
    project.annotator_count -= _remove_made(session, Annotator, new_people)
    session.execute(delete(Repeats).where(Repeats.import_id == entry.id))
    for kept in (ReplacedGold, ReplacedSplit, ReplacedRuling):
        own_clips = name_lookup.in_project(kept.clip_id, project)
        session.connection().execute(delete(kept).where(own_clips, kept.replaced_by == entry.id))
    entry.undone_at, project.storing = time.time(), entry.id
    hiding.hide(session, entry.id)
    audio_links.relink(session, project, {*names, *gone})
    imported_tree.take_back(project, entry)
    for name in result["tags_removed"]:
        tags.remove(session, project, name)
    model_answers.forget_soon(session, project)
    return result


def _restore_rulings(session: Session, project: Project, entry: Import, gold: ImportedRows) -> None:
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
        given = {key: value for key in FIELDS if (value := getattr(clip[-1], f"new_{key}"))}
        back = {key: getattr(clip[-1], key) for key, value in given.items() if getattr(clip, key) == value}
        later += len(back) < len(given)
        if back:
            changes.append({"id": clip.id, "name": clip.name, **back})
    return changes, later


def _clips_in_use(session: Session, entry: Import, restored: dict[int, dict[str, Any]]) -> set[int]:
    """Those of the import's clips that have since got audio, a split, a name or any other use."""
    own = select(Clip.id).where(Clip.project_id == entry.project_id, Clip.import_id == entry.id)
    uses = (Vector, Alias, EventRuling, ShownClip, DrawnDetection, Handout)
    has_more = or_(Clip.file_id.is_not(None), *(Clip.id.in_(select(use.clip_id)) for use in uses))
    described = own.add_columns(Clip.split, Clip.group).where(
        Clip.split.is_not(None) | Clip.group.is_not(None)
    )
    return set(session.scalars(own.where(has_more))) | {
        row.id
        for row in session.execute(described)
        if any(restored.get(row.id, {}).get(key, getattr(row, key)) for key in FIELDS)
    }


def _people_in_use(session: Session, entry: Import) -> set[int]:
    """Those of the import's annotators who have since got a link."""
    linked = (Annotator.id.in_(select(use.annotator_id)) for use in (Invitation, Participant))
    own = select(Annotator.id).filter_by(project_id=entry.project_id, import_id=entry.id)
    return set(session.scalars(own.where(or_(*linked))))


def _made(
    session: Session, table: name_lookup.Table, entry: Import, rows: Sequence[ImportedRows], in_use: set[int]
) -> pl.DataFrame:
    """The clips or annotators that the import made: `id`, whether each `stays`, and for which import."""
    ids = session.scalars(select(table.id).filter_by(project_id=entry.project_id, import_id=entry.id)).all()
    users = pl.concat(each.users(f"{name_lookup.kind_of(table)}_id", ids) for each in rows)
    users = users.group_by("id").agg(pl.col("import_id").max(), stays=pl.lit(True))
    made = pl.DataFrame({"id": ids}, {"id": pl.Int64}).join(users, "id", "left")
    return made.with_columns(stays=pl.col("stays").is_not_null() | pl.col("id").is_in(list(in_use)))


def _remove_made(session: Session, table: name_lookup.Table, made: pl.DataFrame) -> int:
    update_rows(session, table, ("id", "import_id"), made.filter("stays")["id", "import_id"].iter_rows())
    gone = made.filter(stays=False)["id"].sort()
    for chosen in among(session, table.id, gone):
        session.connection().execute(delete(table).where(chosen))
    return len(gone)
