"""The job that finds more like a clip or a span. It first embeds whatever has not been embedded."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch

from earwitness.backbones import takes_vectors
from earwitness.backend import Backend
from earwitness.errors import Conflict, InvalidInput
from earwitness.services.audio import similar, vectors
from earwitness.services.audio.resolved import Resolved
from earwitness_worker.search.index import ROW, Floats, Index
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.clips.embeddings import embed_keys
from earwitness_worker.tasks.attempt import Attempt
from earwitness_worker.tasks.library import JobLibrary, runtime_of

KEPT_INDEXES = 4
_finding = threading.Lock()


@dataclass
class _Kept:
    index: Index = field(default_factory=Index)
    lock: threading.Lock = field(default_factory=threading.Lock)
    state: object = None  # of the project, when the index was brought up to date
    unreadable: int = 0


@lru_cache(KEPT_INDEXES)
def _kept(backend: Backend, project_id: int, fingerprint: str) -> _Kept:
    return _Kept()


class _Audio:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._library, settings = attempt, JobLibrary(attempt), attempt.job.settings
        runtime = runtime_of(attempt.backend.settings)
        options = (settings[name] for name in ("variant", "precision", "slowdown"))
        self._backbone = load_backbone(settings["backbone"], runtime, *options).for_new_models()
        self.fingerprint, self.window = self._backbone.fingerprint, self._backbone.window_seconds
        self.hop = self.window / self._backbone.overlap

    def query(self) -> Floats | None:
        return self._embed([self._attempt.job.settings["key"]], 0, 0)[0]

    def embed(self, clips: Sequence[Resolved], done: int, total: int) -> list[Floats | None]:
        return self._embed([str(clip.key) for clip in clips], done, total)

    def _embed(self, keys: list[str], done: int, total: int) -> list[Floats | None]:
        def progress(stage: str, count: float = 0, _: float = 0) -> None:
            self._attempt.progress(stage, min(done + int(count), total), total)

        return list(map(embed_keys(self._backbone, keys, self._library, progress).get, keys))


class _Vectors:
    window = hop = np.inf

    def __init__(self, attempt: Attempt, revision: int) -> None:
        self._attempt, self.fingerprint = attempt, f"vectors:{revision}"

    def query(self) -> Floats | None:
        return self._load([self._attempt.job.settings["clip"]])[0]

    def embed(self, clips: Sequence[Resolved], done: int, total: int) -> list[Floats | None]:
        return self._load([clip.id for clip in clips])

    def _load(self, ids: list[int]) -> list[Floats | None]:
        with self._attempt.read() as (session, project):
            return [
                row[None] if np.isfinite(row).any() else None for row in vectors.load(session, project, ids)
            ]


def find_similar(attempt: Attempt) -> None:
    settings = attempt.job.settings
    with attempt.read() as (_, project):
        state = project.audio_revision, project.clip_count
    source = _Vectors(attempt, state[0]) if takes_vectors(settings["backbone"]) else _Audio(attempt)
    if (query := source.query()) is None:
        raise InvalidInput("The clip to search by cannot be read. Choose another.")
    with _finding:
        kept = _kept(attempt.backend, project.id, source.fingerprint)
    with kept.lock:
        if kept.state != state:
            kept.state = None
            _refresh(attempt, kept, source, state[1])
            kept.state = state
        if not (searched := kept.index.live):
            raise Conflict("None of the project's clips can be read, so there is nothing to search.")
        count = 4 * settings["limit"] + 50  # some will overlap a better one, or the query
        while True:
            rows, scores = kept.index.nearest(query.mean(0), count, torch.get_num_threads())
            with attempt.read() as (session, project):
                found = zip(rows[["clip", "start", "end"]].tolist(), scores.tolist(), strict=True)
                items = similar.matches(session, project, settings, list(found))
            if len(items) == settings["limit"] or count >= searched:
                break
            count *= 4
    with attempt.finish() as (_, _, result):
        result.update(id=attempt.job.id, backbone=settings["backbone"], searched=searched)
        result.update(unreadable=kept.unreadable, items=items)


def _refresh(attempt: Attempt, kept: _Kept, source: _Audio | _Vectors, total: int) -> None:
    """Only clips that are new, or have other audio, are read."""
    if kept.index.is_mostly_dead:
        kept.index = Index()
    known, wanted, kept.unreadable, done = kept.index.marks(), [np.empty(0, np.int64)], 0, 0
    for clips in similar.searchable(attempt.backend, attempt.job.project_id, isinstance(source, _Vectors)):
        attempt.progress("embedding", min(done, total), total)
        wanted.append(marks := np.array([hash((clip.id, clip.key)) for clip in clips], np.int64))
        is_new = np.searchsorted(known, marks) == np.searchsorted(known, marks, "right")
        new, rows, values = [clip for clip, it_is in zip(clips, is_new, strict=True) if it_is], [], []
        for clip, mark, windows in zip(
            new, marks[is_new].tolist(), source.embed(new, done, total), strict=True
        ):
            if windows is None:
                kept.unreadable += 1
                continue
            values.append(windows)
            rows += [(mark, clip.id, *span) for span in _spans(clip, len(windows), source.window, source.hop)]
        if rows:
            kept.index.add(np.array(rows, ROW), np.concatenate(values))
        done += len(clips)
    kept.index.settle(np.concatenate(wanted))


def _spans(clip: Resolved, count: int, size: float, hop: float) -> list[tuple[float, float]]:
    """The last window ends with the clip."""
    duration = clip.duration or np.inf
    if count == 1:
        return [(0, duration)]
    return [(start := min(place * hop, duration - size), start + size) for place in range(count)]
