"""A window's embedding and its frames, from one pass through the network."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from earwitness.audio import Wave
from earwitness_worker.tagging.backbones.batching import Embeddings, LengthBatcher

Frames = NDArray[np.float16]  # (frames, width)
Heard = tuple[Embeddings, Frames]
_LARGEST = float(np.finfo(np.float16).max)


@runtime_checkable
class Framed(Protocol):
    """A network whose tokens have places in time."""

    frame_samples: int

    def tokens(self, waves: Tensor) -> Tensor: ...

    def encode_with_tokens(self, tokens: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]: ...

    def in_time(self, tokens: Tensor) -> Tensor:
        """Turn encoded tokens into (batch, steps, width), evenly spread over the wave."""


def count_frames(network: Framed, samples: int) -> int:
    return max(1, round(samples / network.frame_samples))


def _frames(network: Framed, tokens: Tensor, samples: int) -> Tensor:
    steps, count = network.in_time(tokens.float()).mT, count_frames(network, samples)
    frames = functional.interpolate(steps, count, mode="area" if steps.shape[2] > count else "linear")
    return frames.mT.clamp(-_LARGEST, _LARGEST)


def heard(network: Framed, wave: Wave, embedding: Embeddings, tokens: NDArray[np.float32]) -> Heard:
    """From what `encode_with_tokens` gives for a batch of this wave alone."""
    return embedding[0], _frames(network, torch.from_numpy(tokens), len(wave))[0].half().numpy()


class GpuFramer(nn.Module):
    """A batch's rows are each an embedding and its frames, padded to those of a whole window."""

    def __init__(self, network: Framed, half: torch.dtype | None, dimension: int, window: int) -> None:
        super().__init__()
        self._network, self._half, self._dimension = network, half, dimension
        self._most = count_frames(network, window)

    def forward(self, waves: Tensor) -> Tensor:
        tokens = self._network.tokens(waves)
        with torch.autocast(waves.device.type, self._half) if self._half else nullcontext():
            embeddings, tokens = self._network.encode_with_tokens(tokens)
        frames = _frames(self._network, tokens, waves.shape[1])
        padded = functional.pad(frames, (0, 0, 0, self._most - frames.shape[1]))
        return torch.cat([embeddings.float(), padded.flatten(1)], 1)

    def hear(self, device: torch.device, batch_samples: int, waves: Sequence[Wave]) -> list[Heard]:
        embeddings, flat = np.split(LengthBatcher(self, device, batch_samples)(waves), [self._dimension], 1)
        frames = flat.reshape(len(waves), self._most, -1).astype(np.float16)
        return [
            (embedding.copy(), own[: count_frames(self._network, len(wave))])
            for wave, embedding, own in zip(waves, embeddings, frames, strict=True)
        ]
