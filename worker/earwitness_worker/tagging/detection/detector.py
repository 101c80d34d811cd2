"""The small networks that score each frame of a window for each tag."""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from earwitness_worker.tagging.backbones.frames import Frames

REACHES = (1, 3, 10)  # in frames, of the moving averages that give a frame its context


class Layers(NamedTuple):
    """One network. It hears what stands out from a window's usual frame, and what lasts throughout."""

    first: Tensor  # (axes, hidden)
    first_bias: Tensor
    second: Tensor  # (hidden times one more than the reaches, hidden)
    second_bias: Tensor
    last: Tensor  # (hidden, tags)
    last_bias: Tensor
    steady: Tensor  # (axes, tags)
    steady_bias: Tensor

    def logits(self, changes: Tensor, usual: Tensor, real: Tensor | None = None) -> Tensor:
        """From (windows, frames, axes) and (windows, 1, axes). `real` is 0 for padding, and else 1."""
        hidden = (changes @ self.first + self.first_bias).relu()
        real = torch.ones(1, hidden.shape[1], 1) if real is None else real
        hidden = hidden * real
        around = [kernel @ hidden / (kernel @ real + 1e-6) for kernel in _kernels(hidden.shape[1])]
        hidden = (torch.cat([hidden, *around], 2) @ self.second + self.second_bias).relu()
        return torch.logaddexp(hidden @ self.last + self.last_bias, usual @ self.steady + self.steady_bias)


class Detector(NamedTuple):
    centre: Tensor  # (width,)
    projection: Tensor  # (width, axes)
    members: list[Layers]  # each held out other clips; their logits are averaged
    shift: Tensor  # (tags,): added to an event's logit, so that one threshold serves clips and events
    timed: Tensor  # (tags,): learned mostly from timed labels

    def logits(self, frames: Frames) -> Tensor:
        """Return (frames, tags) for one window."""
        changes, usual = split_usual((torch.tensor(frames).float() - self.centre) @ self.projection)
        return torch.cat([member.logits(changes[None], usual[None]) for member in self.members]).mean(0)

    def tensors(self) -> dict[str, Tensor]:
        stacked = map(torch.stack, zip(*self.members, strict=True))
        own = {name: value for name, value in self._asdict().items() if name != "members"}
        return own | dict(zip(Layers._fields, stacked, strict=True))

    @classmethod
    def of(cls, tensors: dict[str, Tensor]) -> "Detector":
        members = [Layers(*own) for own in zip(*(tensors[name] for name in Layers._fields), strict=True)]
        return cls(members=members, **{name: tensors[name] for name in cls._fields if name != "members"})


def split_usual(frames: Tensor) -> tuple[Tensor, Tensor]:
    """Return how each frame differs from the window's median frame, and that frame."""
    usual = frames.median(0, keepdim=True).values
    return frames - usual, usual


@lru_cache(8)
def _kernels(count: int) -> list[Tensor]:
    distance = (torch.arange(count)[:, None] - torch.arange(count)).abs()
    return [(-distance / reach).exp() * (distance < 6 * reach) for reach in REACHES]
