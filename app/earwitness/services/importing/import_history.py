"""The imports that a project has had."""

from collections.abc import Collection
from typing import cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Import, Project, Repeats
from earwitness.services import paging
from earwitness.services.paging import Page
from earwitness.services.projects import projects
from earwitness.services.votes import redaction, replaced
from earwitness.services.votes.merged import UNCHANGED, Merged


def record(session: Session, entry: Import, answers: Merged, gold: Merged) -> None:
    entry.counts = {"annotations": answers.outcome(), "gold": gold.outcome()}
    for merged in (answers, gold):
        unchanged = merged.fates.filter(fate=UNCHANGED)
        entry.written += len(merged.fates) - len(unchanged)
        repeated = unchanged.filter(conflicts=0)  # a file does not vouch for what was kept against it
        for part in repeated.iter_slices(replaced.PACKED_KEYS):
            session.add(Repeats(import_id=entry.id, keys=replaced.pack_keys(part)))


def listing(session: Session, project: Project, page: Page) -> replies.Listing[replies.Import]:
    query = select(Import).where(Import.project_id == project.id)
    rows, cursor = paging.fetch(session, query, page, Import.id, newest_first=True)
    return {"items": [describe(row[0], project) for row in rows], "next": cursor}


def describe(entry: Import, project: Project) -> replies.Import:
    return {
        "id": entry.id,
        "file": entry.file,
        "annotations": cast(replies.Stored, entry.counts["annotations"]),
        "gold": cast(replies.Stored, entry.counts["gold"]),
        "tags_added": [name for slot in entry.slots if (name := project.tags[slot])],
        "created_at": projects.timestamp(entry.created_at),
        "undone_at": None if entry.undone_at is None else projects.timestamp(entry.undone_at),
    }


def forget(session: Session, project: Project, names: Collection[str]) -> None:
    """A file may be named after the annotator whose answers it holds."""
    for entry in session.scalars(select(Import).where(Import.project_id == project.id)):
        entry.file = redaction.redacted_file(entry.file, names)
