"""Linear layers on frozen embeddings: every fold and strength of regularisation in one product."""

import math
from collections.abc import Generator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from earwitness_worker.tagging.campaign import Floats, Indices
from earwitness_worker.tagging.head import Head, pool_windows
from earwitness_worker.tagging.loop import Learner, Schedule

# The prior deviation of a logit, which means the same for any number of clips and dimensions.
SPREADS = (3.0, 0.375, 0.75, 1.5, 6.0, 12.0)
_FEWEST_AXES, _MOST_AXES = 512, 2048  # in between, one for every four clips
_SAMPLE = 4096  # windows from which the axes are found
_NO_VARIANCE = 1e-6  # of a total of one
_CURVATURE = 0.05  # a typical p * (1 - p)
_STEPS, _BATCH, _RATE = 140, 256, 0.4


class Features:
    """Standardised embeddings on their principal axes, where a few steps suffice."""

    def __init__(self, embeddings: Sequence[Floats], seed: int) -> None:
        self.counts = np.array([len(windows) for windows in embeddings])
        rows = torch.from_numpy(np.concatenate(embeddings))
        # In doubles, a part at a time: the squares of a user's vectors may not fit in singles.
        parts = rows.split(_SAMPLE)
        self.centre = (torch.stack([part.double().sum(0) for part in parts]).sum(0) / len(rows)).float()
        rows -= self.centre
        squares = torch.stack([part.double().square().sum(0) for part in parts]).sum(0)
        deviation = (squares / len(rows)).sqrt().float()
        scale = torch.where(deviation > 1e-6 * self.centre.abs(), 1 / deviation, 0) / math.sqrt(rows.shape[1])
        rows *= scale
        torch.manual_seed(seed)
        sample = rows[torch.randperm(len(rows))[:_SAMPLE]]
        rank = min(max(len(embeddings) // 4, _FEWEST_AXES), _MOST_AXES, *sample.shape)
        _, _, axes = torch.svd_lowrank(sample, rank, niter=1)
        rows = rows @ axes
        # Halfway to white: otherwise the few axes of loudness and common sounds drown those of rare ones.
        variances = rows.square().mean(0)
        lift = (variances + _NO_VARIANCE) ** -0.25
        lift /= (variances * lift**2).sum().clamp_min(_NO_VARIANCE).sqrt()
        self.rows, self.variances = rows * lift, variances * lift**2
        self.projection = scale[:, None] * axes * lift
        self.starts = self.counts.cumsum() - self.counts

    def schedule(self) -> Schedule:
        batch = min(_BATCH, len(self.counts))
        return Schedule(max(math.ceil(_STEPS / math.ceil(len(self.counts) / batch)), 5), batch, _RATE)


class LinearLearner(Learner):
    def __init__(
        self, features: Features, copies: int, prior: Tensor, single: bool, spreads: Sequence[float]
    ) -> None:
        super().__init__()
        self.features, self.single, self.spreads, self.candidates = features, single, spreads, len(spreads)
        self.decay = 1 / (len(features.counts) * torch.tensor(spreads)[:, None] ** 2)
        # Steps are taken in units in which the loss curves alike along every axis.
        self.unit = (_CURVATURE * features.variances[:, None, None, None] + self.decay).rsqrt()
        self.unit /= math.sqrt(len(self.unit))
        self.steps = nn.Parameter(torch.zeros(len(self.unit), copies, len(spreads), len(prior)))
        self.bias = nn.Parameter(prior.expand(self.steps.shape[1:]).clone())

    def logits(self, batches: list[Indices]) -> Generator[Tensor]:
        for clips in batches:
            counts = self.features.counts[clips]
            rows = np.arange(counts.sum()) + np.repeat(
                self.features.starts[clips] - counts.cumsum() + counts, counts
            )
            logits = self.features.rows[rows] @ (self.steps * self.unit).flatten(1)
            yield pool_windows(logits.view(-1, *self.bias.shape) + self.bias, counts.tolist(), self.single)

    def optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), learning_rate, betas=(0.8, 0.99), fused=True)

    def update(self, loss: Tensor, optimizer: torch.optim.Optimizer) -> None:
        loss.backward()
        assert self.steps.grad is not None
        self.steps.grad.addcmul_(self.steps.detach(), self.decay * self.unit**2)
        optimizer.step()

    def head(self, candidate: int) -> Head:
        weight = self.features.projection @ (self.steps * self.unit)[:, 0, candidate]
        return Head(self.features.centre, weight.detach(), self.bias[0, candidate].detach().clone())
