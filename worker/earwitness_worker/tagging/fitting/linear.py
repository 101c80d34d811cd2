"""Linear layers on frozen embeddings: every fold and strength of regularisation in one product."""

import math
from collections.abc import Generator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from earwitness_worker.tagging.campaign import Indices
from earwitness_worker.tagging.fitting.features import NystromFeatures, PcaFeatures
from earwitness_worker.tagging.fitting.head import Head, pool_windows
from earwitness_worker.tagging.fitting.loop import Learner, Schedule

# The prior deviation of a logit, which means the same for any number of clips and dimensions.
PRIOR_DEVIATIONS = (3.0, 0.375, 0.75, 1.5, 6.0, 12.0)
_CURVATURE = 0.05  # a typical p * (1 - p)
_STEPS, _FEWEST_EPOCHS, _BATCH, _RATE = 140, 5, 256, 0.4
_MOST_LOGITS = 1 << 24  # of windows, held at once


def linear_schedule(clips: int) -> Schedule:
    return Schedule(max(math.ceil(_STEPS / math.ceil(clips / _BATCH)), _FEWEST_EPOCHS), _BATCH, _RATE)


class LinearLearner(Learner):
    # While steps are large each copy wanders on its own, so the judged ones say little about the kept one.
    settled = 0.75

    def __init__(
        self, features: PcaFeatures | NystromFeatures, copies: int, prior: Tensor, deviations: Sequence[float]
    ) -> None:
        super().__init__()
        self.features, self.candidates = features, len(deviations)
        self.decay = 1 / (len(features.windows.counts) * torch.tensor(deviations)[:, None] ** 2)
        # Steps are taken in units in which the loss curves alike along every axis.
        self.unit = (_CURVATURE * features.variances[:, None, None, None] + self.decay).rsqrt()
        self.unit /= math.sqrt(len(self.unit))
        self.steps = nn.Parameter(torch.zeros(len(self.unit), copies, len(deviations), len(prior)))
        self.bias = nn.Parameter(prior.expand(self.steps.shape[1:]).clone())

    def logits(self, batches: list[Indices]) -> Generator[Tensor]:
        for clips in batches:
            weight = (self.steps * self.unit).flatten(1)
            share = self.features.windows.counts[clips].cumsum() * weight.shape[1] // _MOST_LOGITS
            *parts, last = np.split(clips, np.flatnonzero(np.diff(share)) + 1)
            pooled = [checkpoint(self._pooled, weight, part, use_reentrant=False) for part in parts]
            yield torch.cat([*pooled, self._pooled(weight, last)]).view(-1, *self.bias.shape) + self.bias

    def _pooled(self, weight: Tensor, clips: Indices) -> Tensor:
        counts, (rows, _) = self.features.windows.counts[clips], self.features.windows.of(clips)
        return pool_windows(self.features.rows[rows] @ weight, counts.tolist())

    def optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), learning_rate, betas=(0.8, 0.99), fused=True)

    def update(self, loss: Tensor, optimizer: torch.optim.Optimizer) -> None:
        loss.backward()
        assert self.steps.grad is not None
        self.steps.grad.addcmul_(self.steps.detach(), self.decay * self.unit**2)
        optimizer.step()

    def head(self, candidate: int) -> Head:
        weight = self.steps.detach() * self.unit
        return self.features.head(weight[:, 0, candidate], self.bias.detach()[0, candidate])
