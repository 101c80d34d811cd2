"""A link loads each clip whole, so a long recording is handed out only in segments."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, aliased

from earwitness.db.tables import Clip, Project
from earwitness.services.audio import audio_links, segment_links

LONGEST_MINUTES = 30  # as played, which is 160 MB at the usual sample rate
_Owner = aliased(Clip, name="owner")
_SECONDS = (
    select(_Owner.audio["duration"].as_float())
    .where(_Owner.id == func.coalesce(Clip.recording_id, Clip.id))
    .scalar_subquery()
)


def is_long(project: Project) -> ColumnElement[bool]:
    return func.coalesce(_SECONDS, 0) * project.slowdown > 60 * LONGEST_MINUTES


def warning(session: Session, project: Project) -> str | None:
    uncut = select(Clip.name).where(
        Clip.project_id == project.id,
        Clip.whole_key.is_(None),
        audio_links.NOT_LENT,
        is_long(project),
        ~segment_links.IS_CUT,
    )
    if (name := session.scalar(uncut.limit(1))) is None:
        return None
    return (
        f"Recordings that play for over {LONGEST_MINUTES} minutes, such as {name!r}, are too large for a "
        "browser, and nobody gets them. Cut them into segments."
    )
