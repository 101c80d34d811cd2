"""Storing uploaded audio as clips."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from typing import Any, Literal

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from earwitness import audio, paths, replies
from earwitness.backend import Backend
from earwitness.db.bulk import chunks, select_among
from earwitness.db.tables import Clip, Project
from earwitness.errors import Conflict, EarwitnessError, InvalidInput, TooLarge
from earwitness.names import addressable, clean_name, file_key
from earwitness.packed import archive_refusal
from earwitness.remedies import Remedy, explained
from earwitness.services import files
from earwitness.services.audio import audio_links, clip_renaming, extensions
from earwitness.services.audio.unpacking import Upload
from earwitness.services.jobs import jobs
from earwitness.services.projects import aliases, name_lookup, projects
from earwitness.storage import content_key


@dataclass
class _Entry:
    upload: Upload
    name: str
    key: str = ""
    info: dict[str, Any] | None = None
    status: Literal["created", "unchanged", "rejected"] | None = None  # None while it is still to be stored
    fault: EarwitnessError | None = None
    alias: str | None = None  # the earlier name that it was sent under

    def item(self) -> replies.Uploaded:
        notes = [f"It was sent as {self.alias!r}, an alias of this clip."] if self.alias else []
        fault = self.fault.explained if self.fault else None
        notes += [fault.get("cause", fault["detail"])] if fault else []
        assert self.status
        item = replies.Uploaded(name=self.name, status=self.status)
        return (
            {**item, **explained(" ".join(notes), fault.get("remedy") if fault else None)} if notes else item
        )


def store(
    backend: Backend, project_name: str, uploads: Sequence[Upload], replace: bool
) -> list[replies.Uploaded]:
    """Store each good file, and say of every file what became of it."""
    entries = [_Entry(upload, upload.name) for upload in uploads]
    with ThreadPoolExecutor(os.cpu_count()) as pool, files.staging(backend) as staged:
        list(pool.map(_identify, entries))
        with backend.read() as session:
            project = projects.get(session, project_name)
            _restore_folders(session, project, entries)
            pending = _skip_stored(session, project, entries, replace)
        staged.hold([entry.key for entry in pending])
        list(pool.map(partial(_check_and_put, backend), pending))
        with backend.write(project_name) as session:
            project = projects.get(session, project_name, lock=True)
            # Again, because another upload may have taken a name during the decoding.
            _attach(session, project, _skip_stored(session, project, entries, replace))
            staged.let_go(session)
    return [entry.item() for entry in entries]


@contextmanager
def _rejecting(entry: _Entry) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, TooLarge, Conflict) as error:
        entry.status, entry.fault = "rejected", error


def _identify(entry: _Entry) -> None:
    with _rejecting(entry), entry.upload.open() as file:
        entry.name, entry.key = addressable(clean_name(entry.name, "clip"), "clip"), content_key(file)
        if f"/{entry.name}".endswith(f"/files/{entry.key}"):
            raise archive_refusal("a part of a project's archive that was unpacked")


def _restore_folders(session: Session, project: Project, entries: list[_Entry]) -> None:
    """The `a.wav` in `site1.zip` is the clip `site1/a.wav`, where the project has one."""
    zipped = [(full, entry) for entry in entries if (full := entry.upload.full_name) and not entry.status]
    names = [name for name, _ in zipped if name.isprintable()]
    known = {*name_lookup.find(session, project, Clip, names), *aliases.find(session, project, "clip", names)}
    for name, entry in zipped:
        if name in known:
            entry.name = name


def _skip_stored(session: Session, project: Project, entries: list[_Entry], replace: bool) -> list[_Entry]:
    """Settle the entries that repeat or clash with stored audio, and return the others."""
    pending = [entry for entry in entries if entry.status is None]
    current = aliases.changes(session, project, "clip", {entry.name for entry in pending})
    for entry in pending:
        if entry.name in current:
            entry.name, entry.alias = current[entry.name], entry.name
    clips = audio_links.resolved_clips(project, "file_id")
    stored = {
        clip.name: clip
        for chunk in chunks(entry.name for entry in pending)
        for clip in session.execute(clips.where(Clip.name.in_(chunk)))
    }
    copies = _copies(session, project, {entry.key for entry in pending if entry.name not in stored})
    for entry in pending:
        with _rejecting(entry):
            clip = stored.get(entry.name)
            if clip is None:
                names = copies[entry.key, file_key(entry.name)]
            else:
                names = [clip.recording or clip.name] if clip.file_id == entry.key else []
            if any(paths.is_nested(entry.name, name) for name in names):
                entry.status = "unchanged"
            elif clip and clip.file_id and clip.recording in (None, clip.name) and not replace:
                raise Conflict(
                    "Different audio is stored under this name. To keep both, send the folder that this "
                    "file is in, or a zip that holds that folder.",
                    Remedy.REPLACE_AUDIO.on(),
                )
    return [entry for entry in pending if entry.status is None]


def _copies(session: Session, project: Project, keys: set[str]) -> dict[tuple[str, str], list[str]]:
    """Return the names that this audio is stored under, by its key and file name."""
    query = select(Clip.file_id, Clip.file_name, Clip.name).where(Clip.project_id == project.id)
    copies = defaultdict(list)
    for key, file_name, name in chain.from_iterable(select_among(session, query, Clip.file_id, keys)):
        copies[key, file_name].append(name)
    return copies


def _check_and_put(backend: Backend, entry: _Entry) -> None:
    with _rejecting(entry), entry.upload.open() as file:
        file.seek(0)
        entry.info = asdict(audio.probe(file, backend.settings.max_audio_seconds))
        backend.storage.put(entry.key, file)


def _attach(session: Session, project: Project, entries: list[_Entry]) -> None:
    first: dict[str, _Entry] = {}
    for entry in entries:
        with _rejecting(entry):
            if first.setdefault(entry.name, entry).key != entry.key:
                raise Conflict(
                    "Another file in this request has the same name. Put their folders in the names."
                )
            entry.status = "created" if first[entry.name] is entry else "unchanged"
    if marked := extensions.awaiting(session, project, first):
        clip_renaming.move(session, project, marked)
    ids = name_lookup.ensure(session, project, Clip, list(first))
    for chunk in chunks(first.values()):
        jobs.release_audio(session, project, [ids[entry.name] for entry in chunk])
        session.execute(update(Clip), [{"id": ids[e.name], "file_id": e.key, "audio": e.info} for e in chunk])
        project.audio_revision += 1
    audio_links.relink(session, project, first)
    if any("/" in name for name in first):
        audio_links.recheck_folders(session, project)
