"""The linear layer that turns embeddings into scores, and how a clip's windows make one score."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Head(NamedTuple):
    centre: Tensor  # (d,)
    scale: Tensor  # (d,)
    weight: Tensor  # (d, tags)
    bias: Tensor  # (tags,)

    def logits(self, embeddings: Tensor) -> Tensor:
        return squash(embeddings, self.centre, self.scale) @ self.weight + self.bias


def squash(embeddings: Tensor, centre: Tensor, scale: Tensor) -> Tensor:
    """Standardise, and draw in the tails, so that one outlying coordinate cannot decide a score."""
    return ((embeddings - centre) * scale).asinh()


def pool_windows(logits: Tensor, counts: Sequence[int], single: bool) -> Tensor:
    """Give each clip its highest window's logit per tag. Clip i owns the next `counts[i]` rows."""
    if single:
        logits = logits.log_softmax(-1)  # only then can two windows be compared
    if len(counts) == len(logits):
        return logits
    return torch.stack([windows.amax(0) for windows in logits.split(list(counts))])
