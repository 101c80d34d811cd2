"""Listing, describing and deleting clips."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Row, delete, func, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.choices import ClipOrder
from earwitness.db.bulk import select_among, update_rows
from earwitness.db.tables import Alias, Annotation, Clip, Project, Vector
from earwitness.errors import NotFound
from earwitness.names import clean_name
from earwitness.paths import is_nested
from earwitness.remedies import Remedy
from earwitness.services import paging
from earwitness.services.audio import audio_links, clip_filters, resolved, segment_links
from earwitness.services.audio.clip_filters import Wanted
from earwitness.services.jobs import jobs
from earwitness.services.models import model_answers
from earwitness.services.paging import Page
from earwitness.services.projects import aliases, name_lookup, projects
from earwitness.services.votes import corrections

_ANSWERS = select(func.count()).where(Annotation.clip_id == Clip.id).scalar_subquery().label("annotations")


def listing(
    session: Session, project: Project, page: Page, wanted: Wanted, order: ClipOrder
) -> replies.Listing[replies.Clip]:
    query = resolved.query(project).add_columns(_ANSWERS)
    query = query.where(*clip_filters.conditions(session, project, wanted), audio_links.NOT_LENT)
    if order == "name":
        rows, cursor = paging.fetch_by_text(session, query, page, Clip.sort_key, Clip.id)
    else:
        rows, cursor = paging.fetch(session, query, page, Clip.id)
    return {"items": [_item(row) for row in rows], "next": cursor}


def describe(session: Session, project: Project, name: str) -> replies.Clip:
    clip = projects.named(session, project, Clip, name)
    query = resolved.query(project).add_columns(_ANSWERS)
    return _item(session.execute(query.where(Clip.id == clip.id)).one())


def listed_name(session: Session, project: Project, name: str) -> str:
    """Follow an earlier name, and go from a row that only lends its audio to the clip that has the votes."""
    (current,) = aliases.resolve(session, project, "clip", [name.strip()])
    clip = projects.named(session, project, Clip, current)
    borrower = select(Clip.name).where(Clip.recording_id == clip.id, Clip.id != clip.id).order_by(Clip.id)
    return (clip.recording_id == clip.id and session.scalar(borrower.limit(1))) or clip.name


def audio_of(
    session: Session, project: Project, name: str, start: float | None = None, end: float | None = None
) -> tuple[str, replies.Audio]:
    """Return the key and description of a clip's audio, or of a span in seconds from the clip's start."""
    number = projects.named(session, project, Clip, name).id
    clip = resolved.of(session.execute(resolved.query(project).where(Clip.id == number)).one())
    if clip.facts is None:
        raise NotFound(f"{name!r} has no audio.", Remedy.SEND_AUDIO.on(project.name))
    if clip.duration is None:
        raise NotFound(f"{name!r} starts past the end of its recording, at {clip.facts['duration']:g} s.")
    clip = clip.part(start, end)
    assert clip.key and clip.audio
    return clip.key, clip.audio


def annotate(session: Session, project: Project, changes: Sequence[Mapping[str, Any]]) -> int:
    """`set_fields` for a request. It may use aliases, and it outranks the imports that are waiting."""
    names = aliases.resolve(session, project, "clip", [clean_name(each["name"], "clip") for each in changes])
    changes = [{**change, "name": name} for change, name in zip(changes, names, strict=True)]
    for field in ("split", "group"):
        corrections.note(session, project, field, (change["name"] for change in changes if field in change))
    return set_fields(session, project, changes)


def set_fields(
    session: Session, project: Project, changes: Sequence[Mapping[str, Any]], import_id: int | None = None
) -> int:
    """Set `split` and `group` where a change has them; None clears one. Returns the number of clips."""
    merged: dict[str, dict[str, Any]] = {}
    for change in changes:
        fields = merged.setdefault(change["name"], {})
        fields.update({field: change[field] for field in ("split", "group") if field in change})
        if fields.get("group") is not None:
            fields["group"] = clean_name(fields["group"], "group")
    ids = name_lookup.ensure(session, project, Clip, list(merged), import_id)
    audio_links.relink(session, project, merged)
    wanted = {ids[name]: fields for name, fields in merged.items()}
    # A clip and the row that lends it audio are one clip to the user, whichever name they use.
    links = select(Clip.id, Clip.recording_id).where(audio_links.NOT_LENT, Clip.recording_id.is_not(None))
    for column in (Clip.id, Clip.recording_id):
        for borrower, lender in chain.from_iterable(select_among(session, links, column, ids.values())):
            wanted[borrower] = wanted[lender] = wanted.get(lender, {}) | wanted.get(borrower, {})
    stored = chain.from_iterable(
        select_among(session, select(Clip.id, Clip.split, Clip.group), Clip.id, wanted)
    )
    updates = [
        new
        for number, split, group in stored
        if (new := (number, wanted[number].get("split", split), wanted[number].get("group", group)))
        != (number, split, group)
    ]
    if updates:
        update_rows(session, Clip, ("id", "split", "group"), updates)
        project.audio_revision += 1
    return len(merged)


def remove(session: Session, project: Project, name: str) -> None:
    """Delete a clip with its answers and its audio, also where that was uploaded under a longer name.

    Segments that have answers or a vector stay, and get audio again if the recording comes back.
    """
    clip = projects.named(session, project, Clip, name)
    rows, lender = [clip], audio_links.hidden_lender(session, clip)
    # `site2/a.wav` may stand in for `site1/a.wav`, but is not surely the same recording.
    if lender and is_nested(clip.name, lender.name):
        rows.append(lender)
    old_names = session.scalars(select(Alias.name).where(Alias.clip_id == clip.id))
    corrections.note(session, project, "clip", [clip.name, *old_names])
    audio_links.unlink(session, project, [clip.name])
    answered = session.scalars(select(Annotation.annotator_id).where(Annotation.clip_id == clip.id))
    name_lookup.count_answers(session, project, dict.fromkeys(answered, -1))
    jobs.release_audio(session, project, [doomed.id for doomed in rows])
    parts = _remove_bare_segments(session, project, [doomed.id for doomed in rows])
    for doomed in rows:
        session.delete(doomed)
        project.clip_count -= 1
    project.revision += 1
    session.flush()
    audio_links.relink(session, project, [clip.name, *parts])
    model_answers.forget_soon(session, project)


def _remove_bare_segments(session: Session, project: Project, ids: list[int]) -> list[str]:
    """Return the names that these recordings' segments had."""
    if names := [name for _, name, _ in segment_links.of_recordings(session, ids)]:
        audio_links.unlink(session, project, names)
        has_vector = select(Vector.clip_id).where(Vector.clip_id == Clip.id).exists()
        bare = delete(Clip).where(Clip.whole_id.in_(ids), Clip.file_id.is_(None), ~has_vector)
        gone = session.connection().execute(bare.where(~audio_links.HAS_ANSWERS))
        project.clip_count -= gone.rowcount
    return names


def _item(row: Row[*tuple[Any, ...]]) -> replies.Clip:
    clip = resolved.of(row)
    return {
        "name": row.name,
        "split": clip.split,
        "group": clip.group,
        "annotations": row.annotations,
        "audio": clip.audio,
    }
