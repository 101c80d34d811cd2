"""What `tagging` needs from the service: the campaign, its audio, the embedding cache and checkpoints."""

import io
import math
import time
from collections.abc import Sequence
from typing import BinaryIO

from earwitness.services import files
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.jobs import jobs
from earwitness.services.models import embedding_cache
from earwitness.settings import Settings
from earwitness.spans import Cutter
from earwitness_worker.consensus import Votes
from earwitness_worker.tagging.campaign import Campaign, Floats, History
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tasks.attempt import Attempt

HISTORY_SECONDS = 1.0  # between two writes of a running job's curves


def runtime_of(settings: Settings) -> Runtime:
    return Runtime(
        settings.device,
        settings.passt_weights,
        settings.whisper_model,
        settings.birdnet_weights,
        settings.onnx_backbones,
    )


def campaign_of(snapshot: Snapshot, votes: Votes) -> Campaign:
    clips = snapshot.audio, snapshot.splits, snapshot.groups, snapshot.vectors
    return Campaign(
        snapshot.tags.names,
        votes,
        snapshot.gold,
        *clips,
        scored_gold=snapshot.unruled_gold,
        recordings=snapshot.recordings,
    )


class JobLibrary:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._backend = attempt, attempt.backend
        self.max_seconds = attempt.backend.settings.max_audio_seconds
        self._shown_at = -math.inf
        self._cutter = Cutter(attempt.backend.storage)

    def open(self, key: str) -> BinaryIO:
        return self._cutter.open(key)

    def cached(self, fingerprint: str, keys: Sequence[str]) -> dict[str, Floats]:
        with self._backend.read() as session:
            return embedding_cache.load(session, fingerprint, keys)

    def cache(self, fingerprint: str, found: dict[str, Floats]) -> None:
        with self._backend.write() as session:
            embedding_cache.store(session, fingerprint, found)

    def load_checkpoint(self) -> bytes | None:
        key = self.kept("checkpoint")
        return None if key is None else self._backend.storage.read(key)

    def save_checkpoint(self, data: bytes) -> None:
        self.keep("checkpoint", data)

    def show_history(self, history: History) -> None:
        """Make the epochs so far the job's result, until the model takes their place."""
        if time.monotonic() - self._shown_at >= HISTORY_SECONDS:
            with self._attempt.write() as (_, _, job):
                job.result = {"history": history}
            self._shown_at = time.monotonic()

    def kept(self, role: str) -> str | None:
        with self._backend.read() as session:
            return next((key for _, key in jobs.attached(session, self._attempt.job.id, role)), None)

    def keep(self, role: str, data: bytes) -> str:
        """Store a file for later attempts at this job, in place of the last one with this role."""
        with files.staging(self._backend) as staged:
            key = staged.put(io.BytesIO(data))
            with self._attempt.write() as (session, _, job):
                jobs.detach(session, job.id, role)
                jobs.attach(session, job.id, role, [("", key)])
        return key
