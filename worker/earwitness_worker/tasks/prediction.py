"""The jobs that tag one recording, or many."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from earwitness.backbones import takes_vectors
from earwitness.backend import Backend
from earwitness.db.bulk import chunks
from earwitness.db.tables import Clip, Document, Model
from earwitness.errors import EarwitnessError, GpuFull, InvalidInput, Outage, TooLarge
from earwitness.formats.vectors.feature_names import aligned
from earwitness.formats.vectors.reading import read_vectors
from earwitness.remedies import Remedy
from earwitness.services.audio import audio_links, recordings, resolved, vectors
from earwitness.services.jobs import jobs
from earwitness.services.models import models, predictions, thresholds
from earwitness.spans import Cutter, file_of
from earwitness_worker.tagging.tagger import Tagger
from earwitness_worker.tasks.attempt import Attempt
from earwitness_worker.tasks.library import runtime_of

LOADED_MODELS = 4
STORE_EVERY_SECONDS = 2.0
_loading = threading.Lock()


@dataclass(frozen=True)
class _Input:
    position: int  # the same in every attempt at the job
    name: str
    clip_id: int | None = None
    key: str | None = None
    vector: np.ndarray | None = None


def predict_one(attempt: Attempt) -> None:
    backend = attempt.backend
    with attempt.read() as (session, project):
        model = models.get(session, project, attempt.job.settings["model"])
        ((name, key),) = jobs.attached(session, attempt.job.id, "input")
    tagger = _tagger(attempt, model)
    if takes_vectors(tagger.backbone):
        names, values = _vectors(backend, key, tagger)
        if len(names) != 1:
            raise InvalidInput(f"The file has {len(names)} vectors.", Remedy.PREDICT_MANY.on())
        name, (found,) = names[0], tagger.predict_vectors(values)
    else:
        with backend.storage.open(key) as file:
            found = tagger.predict(
                file, backend.settings.max_audio_seconds, partial(attempt.progress, "seconds")
            )
    with attempt.finish() as (session, _, result):
        (result["prediction"],) = predictions.store(
            session, attempt.job, model, [(0, name, None, key, found)]
        )


def predict_many(attempt: Attempt) -> None:
    """Results are stored as they come, and a later attempt skips them."""
    with attempt.read() as (session, project):
        model = models.get(session, project, attempt.job.settings["model"])
        done = predictions.positions_done(session, attempt.job)
    tagger, failed = _tagger(attempt, model), list(attempt.job.settings.get("failed", []))
    inputs = list((_clips if "clips" in attempt.job.settings else _files)(attempt, tagger, failed))
    pending = [entry for entry in inputs if entry.position not in done]
    predicted, unstored, stored_at = len(done), [], time.monotonic()
    for count, (entry, found) in enumerate(
        zip(pending, _score(attempt.backend, tagger, pending), strict=True), 1
    ):
        attempt.progress("tagging", len(done) + count, len(done) + len(pending))
        if isinstance(found, Outage):
            raise found
        if isinstance(found, EarwitnessError):
            failed.append({"name": entry.name, **found.explained})
        else:
            unstored.append(
                (entry.position, entry.name, entry.clip_id, entry.key and file_of(entry.key), found)
            )
        if (
            count == len(pending)
            or time.monotonic() - stored_at > STORE_EVERY_SECONDS
            or len(unstored) == 500
        ):
            with attempt.write() as (session, _, job):
                predicted += len(predictions.store(session, job, model, unstored))
            unstored, stored_at = [], time.monotonic()
    with attempt.finish() as (_, _, result):
        result.update(model=model.id, predicted=predicted, failed=failed)


def _score(backend: Backend, tagger: Tagger, inputs: list[_Input]) -> Iterator[Document | EarwitnessError]:
    if not inputs:
        return iter([])
    if takes_vectors(tagger.backbone):
        return iter(tagger.predict_vectors(np.array([entry.vector for entry in inputs])))
    cutter = Cutter(backend.storage)
    openers = (partial(cutter.open, str(entry.key)) for entry in inputs)
    return tagger.predict_many(openers, backend.settings.max_audio_seconds)


def _files(attempt: Attempt, tagger: Tagger, failed: list[Document]) -> Iterator[_Input]:
    with attempt.backend.read() as session:
        uploads = jobs.attached(session, attempt.job.id, "input")
    for index, (name, key) in enumerate(uploads):
        if not takes_vectors(tagger.backbone):
            yield _Input(index, name, key=key)
            continue
        try:
            names, values = _vectors(attempt.backend, key, tagger)
            tagger.predict_vectors(values[:1])  # refuses vectors of another length
        except (InvalidInput, TooLarge) as error:
            failed.append({"name": name, "detail": str(error)})
        else:
            yield from (
                _Input(index << 32 | row, names[row], vector=values[row]) for row in range(len(names))
            )


def _clips(attempt: Attempt, tagger: Tagger, failed: list[Document]) -> Iterator[_Input]:
    chosen, own_vectors = set(attempt.job.settings["clips"] or []), takes_vectors(tagger.backbone)
    with attempt.read() as (session, project):
        query = resolved.query(project).order_by(Clip.id)
        parts = [query.where(Clip.id.in_(part)) for part in chunks(sorted(chosen))]
        clips = [
            resolved.of(clip)
            for part in parts or [query.where(audio_links.NOT_LENT, ~Clip.for_verdict)]
            for clip in session.execute(part)
        ]
        clips = clips if chosen or own_vectors else recordings.once_each(clips)
        values = vectors.load(session, project, [clip.id for clip in clips]) if own_vectors else None
        if values is not None and values.size:  # They may have been replaced since the training.
            values = _for_model(values, project.features, tagger)
    for row, clip in enumerate(clips):
        if values is None and clip.file_id:
            yield _Input(clip.id, clip.name, clip.id, key=clip.key)
        elif values is not None and np.isfinite(values[row]).any():
            yield _Input(clip.id, clip.name, clip.id, vector=values[row])
        elif chosen:
            failed.append(
                {"name": clip.name, "detail": f"The clip has no {'vector' if own_vectors else 'audio'}."}
            )


def _vectors(backend: Backend, key: str, tagger: Tagger) -> tuple[list[str], np.ndarray]:
    sent = read_vectors(backend.storage.read(key))
    return sent.clips, _for_model(sent.values, sent.features, tagger)


def _for_model(values: np.ndarray, features: list[str] | None, tagger: Tagger) -> np.ndarray:
    return aligned(values, features, tagger.provenance.get("features"), "the model")


def _tagger(attempt: Attempt, model: Model) -> Tagger:
    attempt.progress("loading the model")
    wanted = thresholds.of(model, attempt.job.settings.get("threshold"))
    # The project's tree is applied when a prediction is read.
    with _loading:
        with suppress(GpuFull):
            return replace(_load(attempt.backend, model.file_id), thresholds=wanted, parents={})
        _load.cache_clear()  # each fine-tuned model holds a network of its own
        return replace(_load(attempt.backend, model.file_id), thresholds=wanted, parents={})


@lru_cache(LOADED_MODELS)
def _load(backend: Backend, key: str) -> Tagger:
    return Tagger.from_bytes(backend.storage.read(key), runtime_of(backend.settings))
