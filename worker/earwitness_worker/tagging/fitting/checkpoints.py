"""The state of a run after each epoch, so that a job whose worker was killed goes on from there."""

import hashlib
import io
import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch

from earwitness_worker.tagging.campaign import Library

_FORMAT = 1
LARGE_BYTES, LARGE_EVERY_SECONDS = 256 << 20, 60  # PaSST's takes 1.4 GB, and an epoch on a GPU seconds


class Checkpoints:
    """A checkpoint is used only by a run with the same inputs: votes may arrive between attempts."""

    def __init__(self, library: Library, inputs: str) -> None:
        self.library, self.inputs = library, inputs
        self._storing: Future[None] | None = None
        self._large, self._saved_at = False, -math.inf

    @classmethod
    def of(cls, library: Library, *inputs: object) -> "Checkpoints":
        digest = hashlib.sha256()
        for part in (_FORMAT, *inputs):
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        return cls(library, digest.hexdigest())

    def save(self, state: dict[str, Any]) -> None:
        """Copy the state, and store it while training goes on. Large ones come at most once a minute."""
        recent = time.monotonic() < self._saved_at + LARGE_EVERY_SECONDS
        if self._large and self._storing and (recent or not self._storing.done()):
            return
        self.close()
        buffer = io.BytesIO()
        torch.save((self.inputs, state), buffer)
        self._large, self._saved_at = buffer.tell() > LARGE_BYTES, time.monotonic()
        thread = ThreadPoolExecutor(1, "checkpoint")
        self._storing = thread.submit(self.library.save_checkpoint, buffer.getvalue())
        thread.shutdown(wait=False)

    def close(self) -> None:
        """Wait until the last one is stored, and raise what stopped that."""
        storing, self._storing = self._storing, None
        if storing:
            storing.result()

    def load(self) -> dict[str, Any] | None:
        data = self.library.load_checkpoint()
        if data is None:
            return None
        inputs, state = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        return dict(state) if inputs == self.inputs else None
