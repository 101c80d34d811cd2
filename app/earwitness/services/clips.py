"""Listing, describing, renaming and deleting clips."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import Row, func, select
from sqlalchemy.orm import Session

from earwitness.db.bulk import select_among, update_rows
from earwitness.db.tables import Annotation, Clip, Project
from earwitness.errors import NotFound
from earwitness.names import clean_name, file_name
from earwitness.services import audio_links, files, members, paging, projects
from earwitness.services.paging import Item, Listing, Page

_ANSWERS = select(func.count()).where(Annotation.clip_id == Clip.id).scalar_subquery().label("annotations")


def listing(session: Session, project: Project, page: Page) -> Listing:
    query = (
        audio_links.resolved_clips(project, "file_id", "audio")
        .add_columns(_ANSWERS)
        .where(audio_links.NOT_LENT)
    )
    rows, cursor = paging.fetch(session, query, page, Clip.id)
    return {"items": [_item(row) for row in rows], "next": cursor}


def describe(session: Session, project: Project, name: str) -> Item:
    clip = projects.named(session, project, Clip, name)
    query = audio_links.resolved_clips(project, "file_id", "audio").add_columns(_ANSWERS)
    return _item(session.execute(query.where(Clip.id == clip.id)).one())


def audio_of(session: Session, project: Project, name: str) -> Item:
    audio: Item | None = describe(session, project, name)["audio"]
    if audio is None:
        raise NotFound(f"{name!r} has no audio. Upload it with POST /v1/projects/{project.name}/clips.")
    return audio


def annotate(session: Session, project: Project, changes: Sequence[Mapping[str, Any]]) -> int:
    """Set `split` and `group` where a change has them; None clears one. Returns the number of clips."""
    merged: dict[str, dict[str, Any]] = {}
    for change in changes:
        fields = merged.setdefault(clean_name(change["name"], "clip"), {})
        fields.update({field: change[field] for field in ("split", "group") if field in change})
        if fields.get("group") is not None:
            fields["group"] = clean_name(fields["group"], "group")
    ids = members.ensure(session, project, Clip, list(merged))
    wanted = {ids[name]: fields for name, fields in merged.items()}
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
    audio_links.relink(session, project, merged)
    return len(merged)


def rename(session: Session, project: Project, name: str, new_name: str) -> str:
    clip = projects.named(session, project, Clip, name)
    if new_name.strip() == clip.name:
        return clip.name
    audio_links.unlink(session, project, clip)
    projects.rename_member(session, clip, new_name)
    clip.file_name = file_name(clip.name)
    project.audio_revision += 1
    audio_links.relink(session, project, [name.strip(), clip.name])
    return clip.name


def remove(session: Session, project: Project, name: str) -> None:
    """Delete a clip with its answers and its audio, also where that was uploaded under a longer name."""
    clip = projects.named(session, project, Clip, name)
    lender = select(Clip).where(Clip.id == clip.recording_id, ~audio_links.NOT_LENT)
    rows = {clip, *session.scalars(lender)}
    audio_links.unlink(session, project, clip)
    answered = session.scalars(select(Annotation.annotator_id).where(Annotation.clip_id == clip.id))
    members.count_answers(session, project, dict.fromkeys(answered, -1))
    for doomed in rows:
        files.release(session, select(Clip.file_id).where(Clip.id == doomed.id))
        session.delete(doomed)
        project.clip_count -= 1
    project.revision += 1
    audio_links.relink(session, project, [clip.name])


def _item(row: Row[*tuple[Any, ...]]) -> Item:
    audio = row.audio and {**row.audio, "sha256": row.file_id, "name": row.recording or row.name}
    return {
        "name": row.name,
        "split": row.split,
        "group": row.group,
        "annotations": row.annotations,
        "audio": audio,
    }
