"""The layer that turns embeddings into scores, and how a clip's windows make one score."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

NEVER = -20.0  # a logit below every threshold
_NEARLY = 0.5  # a window this many logits below its clip's highest gets 1/e of that one's gradient


class Head(NamedTuple):
    """Linear in the squashed embedding or, where there are landmarks, in its RBF kernel with each of them."""

    centre: Tensor  # (d,)
    scale: Tensor  # (d,)
    weight: Tensor  # (d or landmarks, tags)
    bias: Tensor  # (tags,)
    axes: Tensor = torch.empty(0)  # (d, axes), along which the kernel measures distance
    landmarks: Tensor = torch.empty(0)  # (landmarks, axes)

    def logits(self, embeddings: Tensor) -> Tensor:
        rows = squash(embeddings, self.centre, self.scale)
        if len(self.landmarks):
            rows = rbf_kernel(rows @ self.axes, self.landmarks)
        return rows @ self.weight + self.bias

    def without(self, tags: Tensor) -> "Head":
        """Score the tags in this mask next to zero, whatever the clip."""
        return self._replace(weight=self.weight * ~tags, bias=self.bias.masked_fill(tags, NEVER))


def squash(embeddings: Tensor, centre: Tensor, scale: Tensor) -> Tensor:
    """Standardise, and draw in the tails, so that one outlying coordinate cannot decide a score."""
    return ((embeddings - centre) * scale).asinh()


def rbf_kernel(rows: Tensor, landmarks: Tensor) -> Tensor:
    """It is as wide as the rows themselves, whose total variance is one."""
    return (-torch.cdist(rows, landmarks).square() / 2).exp()


def pool_windows(logits: Tensor, counts: Sequence[int]) -> Tensor:
    """Give each clip its highest window's logit per tag. Clip i owns the next `counts[i]` rows.

    Logits are compared even under single choice, where some tag's probability is high in every window.
    Windows near the highest share its gradient, or training would lock on to whichever was first ahead.
    """
    if len(counts) == len(logits):
        return logits
    lengths, values = torch.tensor(counts), logits.detach()
    owner, highest = torch.repeat_interleave(lengths), torch.segment_reduce(values, "max", lengths=lengths)
    share = (values - highest[owner]).div_(_NEARLY).clamp_min_(-30).exp_()  # tinier numbers are slow
    share /= torch.zeros_like(highest).index_add_(0, owner, share)[owner]
    return highest.index_add(0, owner, (logits - values) * share)
