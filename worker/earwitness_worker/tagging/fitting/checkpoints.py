"""The state of a run after each epoch, so that a job whose worker was killed goes on from there."""

import hashlib
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from earwitness_worker.tagging.campaign import Library

_FORMAT = 1


@dataclass(frozen=True)
class Checkpoints:
    """A checkpoint is used only by a run with the same inputs: votes may arrive between attempts."""

    library: Library
    inputs: str

    @classmethod
    def of(cls, library: Library, *inputs: object) -> "Checkpoints":
        digest = hashlib.sha256()
        for part in (_FORMAT, *inputs):
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        return cls(library, digest.hexdigest())

    def save(self, state: dict[str, Any]) -> None:
        buffer = io.BytesIO()
        torch.save((self.inputs, state), buffer)
        self.library.save_checkpoint(buffer.getvalue())

    def load(self) -> dict[str, Any] | None:
        data = self.library.load_checkpoint()
        if data is None:
            return None
        inputs, state = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
        return dict(state) if inputs == self.inputs else None
