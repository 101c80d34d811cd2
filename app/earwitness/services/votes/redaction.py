"""Takes a deleted annotator's names out of what old jobs quote from imported files."""

import re
from collections.abc import Collection
from typing import Any

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from earwitness.db.engine import note_erasure
from earwitness.db.tables import Job, Project

DELETED = "(deleted)"
# A clip, a tag or a layout may be spelt like an annotator, and is not the person.
_NOT_PEOPLE = {"clip", "tag", "tags", "new_tags", "tags_added", "matches", "kind", "layout", "container"}
_NOT_PEOPLE |= {"stored_tag", "sent_tag"}
_COULD_BE_ANY_WORD = re.compile(r"\w{,7}|[\d.]+")
_CUT_AT = (40, 60, 80)  # messages quote only the start of a long text


def redact_jobs(session: Session, project: Project, names: Collection[str]) -> None:
    """Only imports and errors hold names. A job that has not ended still needs its settings."""
    ended = select(Job).where(Job.project_id == project.id, Job.ended_at.is_not(None))
    for job in session.scalars(ended.where(or_(Job.kind == "import", Job.error.is_not(None)))):
        redact_job(job, names)
    note_erasure(session)


def redact_job(job: Job, names: Collection[str]) -> None:
    job.error = redacted(job.error, names)
    if job.kind == "import":
        job.settings, job.result = redacted(job.settings, names), redacted(job.result, names)


def redacted_file(file: str, names: Collection[str]) -> str:
    return DELETED if any(name.casefold() in file.casefold() for name in names) else file


def redacted(document: Any, names: Collection[str]) -> Any:
    """Return a copy of a JSON document with `DELETED` for each of the names."""
    spellings = {repr(name[:end])[1:-1] for name in names for end in (*_CUT_AT, None)} | set(names)
    pattern = re.compile("|".join(map(_mention, sorted(spellings, key=len, reverse=True))))

    def visit(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key in _NOT_PEOPLE else visit(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(visit, value))
        return pattern.sub(DELETED, value) if isinstance(value, str) else value

    return visit(document) if names else document


def _mention(name: str) -> str:
    """`7` or `Row` counts where it is a whole value or in quotes, and an address also within a text."""
    if _COULD_BE_ANY_WORD.fullmatch(name):
        return rf"""(?<![^'"]){re.escape(name)}(?![^'"])"""
    return rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"
