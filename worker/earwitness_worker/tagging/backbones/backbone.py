"""What every backbone offers: waves in, one vector for each out."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from earwitness.audio import Wave
from earwitness.errors import InvalidInput
from earwitness_worker.tagging.backbones.batching import Embed, Embeddings, LengthBatcher, SharedBatches


@dataclass(eq=False)
class Backbone:
    name: str
    rate: int
    window_seconds: float
    dimension: int
    device: torch.device
    network: nn.Module | None = field(repr=False)  # on the device, in eval mode; None until trained
    trainable: Callable[[], nn.Module] = field(repr=False)  # a fresh (batch, samples) -> (batch, dimension)
    weights_hash: str = ""  # of the pretrained weights, where there are some
    features: str = "v1"  # changes with anything else that changes the embeddings
    precision: str = "fp32"  # the arithmetic that `embed` runs in

    def __post_init__(self) -> None:
        self._embed: Embed | None = None
        if self.network is not None:
            samples = round(self.batch_windows * self.window_seconds * self.rate)
            self._embed = LengthBatcher(self.network, self.device, samples)
            if self.device.type != "cpu":
                self._embed = SharedBatches(self._embed)

    @property
    def pretrained(self) -> bool:
        return bool(self.weights_hash)

    @property
    def fingerprint(self) -> str:
        """Equal fingerprints give equal embeddings."""
        return f"{self.name}:{self.features}:{self.weights_hash}:{self.precision}"

    @property
    def batch_windows(self) -> int:
        """How many full windows make a batch. On a CPU, more would only fall out of the cache."""
        return {"cpu": 1, "cuda": 32}.get(self.device.type, 8)

    def embed(self, waves: Sequence[Wave]) -> Embeddings:
        """Return a row for each mono wave at `rate`, of any length up to a window."""
        if self._embed is None:
            raise InvalidInput(
                f"The {self.name} backbone has no pretrained weights, so it gives embeddings only as part "
                "of a trained model. Use passt or whisper."
            )
        for wave in waves:
            if wave.ndim != 1 or len(wave) > round(self.window_seconds * self.rate):
                raise InvalidInput(
                    f"A wave must be mono and at most {self.window_seconds:g} s at {self.rate} Hz, "
                    f"but one has shape {wave.shape}. Use embed_windows for longer audio."
                )
        return self._embed(waves) if len(waves) else np.empty((0, self.dimension), np.float32)


def hash_weights(weights: Mapping[str, Tensor]) -> str:
    """Return the SHA-256 of named tensors, which does not depend on the file that held them."""
    digest = hashlib.sha256()
    for name, tensor in sorted(weights.items()):
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().numpy().reshape(-1).data)
    return digest.hexdigest()
