"""Which of a project's clips to list. Each filter is a condition on `resolved.query`."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Double, case, cast, func, select
from sqlalchemy.orm import Session

from earwitness.choices import ClipFilter
from earwitness.db.masks import has_bit
from earwitness.db.tables import Annotation, Clip, Gold, Label, Project
from earwitness.segments import MARK
from earwitness.services.audio import audio_links, resolved
from earwitness.services.audio.audio_links import HAS_ANSWERS
from earwitness.services.audio.segment_links import IS_CUT
from earwitness.services.consensus import consensus, doubts
from earwitness.services.projects import name_lookup
from earwitness.services.projects.tagset import TagSet

_DIGITS = "0123456789."


@dataclass(frozen=True)
class Wanted:
    search: str = ""
    tag: str | None = None
    only: ClipFilter | None = None


def conditions(session: Session, project: Project, wanted: Wanted) -> Sequence[ColumnElement[bool]]:
    found = [name_lookup.clip_holds(word) for word in wanted.search.split()]
    if wanted.only == "doubtful":
        found.append(_in_doubt(session, project, wanted.tag))
    elif wanted.tag:
        found.append(_has_tag(session, project, wanted.tag))
    if wanted.only == "no-audio":
        found.append(_lacks_audio())
    if wanted.only == "no-votes":
        found.append(_lacks_votes())
    return found


def _in_doubt(session: Session, project: Project, tag: str | None) -> ColumnElement[bool]:
    tags, found = TagSet(project.tags), doubts.of(session, project, consensus.get(session, project, None))
    about = {tags.names[tags.column(tag)]} if tag else set(tags.names)
    ids = {doubt.clip_id for doubt in found if doubt.tag in about and not doubt.settled}
    return Clip.id.in_(ids)


def _has_tag(session: Session, project: Project, tag: str) -> ColumnElement[bool]:
    """Gold decides, then the newest consensus, and for a clip that it lacks, any tick."""
    tags, run = TagSet(project.tags), consensus.newest(session, project)
    column = tags.column(tag)
    slot, place = int(tags.slots[column]), int(consensus.tags_of(project, run).slots[column])
    gold = select(has_bit(Gold.yes, slot)).where(Gold.clip_id == Clip.id, has_bit(Gold.asked, slot))
    label = select(has_bit(Label.yes, place)).filter_by(consensus_id=run.id if run else 0, clip_id=Clip.id)
    ticked = has_bit(Annotation.yes, slot)
    tick = select(ticked).where(Annotation.clip_id == Clip.id, ticked).limit(1)
    # In a tree, stored gold on a relative may settle the tag, and only the label has taken that in.
    deciding = (
        (label, gold, tick) if any(slot in link for link in project.parents or ()) else (gold, label, tick)
    )
    return func.coalesce(*(each.scalar_subquery() for each in deciding))


def _lacks_audio() -> ColumnElement[bool]:
    """That includes a segment that starts past the end of its recording."""
    times = func.substr(Clip.file_name, func.length(Clip.whole_key) + len(MARK) + 1)
    first = func.nullif(func.rtrim(func.rtrim(times, _DIGITS), ","), "")
    start = case((func.rtrim(first, _DIGITS) == "", cast(first, Double)))
    is_late: ColumnElement[bool] = start >= resolved.of_whole("audio")["duration"].as_float()
    has_own = audio_links.borrowed("file_id").is_not(None)
    return ~has_own & (resolved.of_whole("file_id").is_(None) | is_late)


def _lacks_votes() -> ColumnElement[bool]:
    """A recording's segments answer for it, and marks on a recording for its segments."""
    marked = select(Annotation.clip_id).where(
        Annotation.clip_id == Clip.whole_id, Annotation.marks.is_not(None)
    )
    return ~HAS_ANSWERS & ~IS_CUT & marked.limit(1).scalar_subquery().is_(None)
