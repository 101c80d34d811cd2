"""The times and rounds of stored answers."""

from typing import Any

from sqlalchemy import func

from earwitness.db.tables import Annotation, Project

_TICK = 1e-6  # seconds: less than any write takes, and more than a time's rounding


def columns(project: Project) -> list[Any]:
    """Select `timing.STORED`. Answers that version 1 of the schema stored come first, by their revision."""
    sent_at = func.coalesce(Annotation.sent_at, project.created_at + _TICK * Annotation.revision)
    return [sent_at, Annotation.answered_at, Annotation.seconds, Annotation.round]
