"""Frozen embeddings, put into the form on which a linear layer learns best and in few steps."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from earwitness_worker.tagging.campaign import Floats
from earwitness_worker.tagging.fitting.head import Head, rbf_kernel, squash
from earwitness_worker.tagging.fitting.row_ranges import RowRanges

_FEWEST_AXES, _MOST_AXES = 512, 2048  # in between, one for every four clips
_SAMPLE = 4096  # windows from which the axes are found
_NO_VARIANCE = 1e-6  # of a total of one
_ADDED_VARIANCE = 3.0  # in typical variances, where there are as many axes as windows
_LANDMARKS = 512
_LEAST_EIGENVALUE = 1e-4  # as a share of the largest: the least that single precision can invert


class PcaFeatures:
    """Each window standardised, squashed, and turned onto the principal axes."""

    def __init__(self, embeddings: Sequence[Floats], seed: int) -> None:
        self.windows = RowRanges(np.array([len(windows) for windows in embeddings]))
        rows = torch.from_numpy(np.concatenate(embeddings))
        self._centre, self._scale = _standard(rows)
        for part in rows.split(_SAMPLE):
            part.copy_(squash(part, self._centre, self._scale))
        self._mean, scale = _standard(rows)
        scale /= math.sqrt(rows.shape[1])
        rows.sub_(self._mean).mul_(scale)

        torch.manual_seed(seed)
        sample = rows[torch.randperm(len(rows))[:_SAMPLE]]
        rank = min(max(len(embeddings) // 4, _FEWEST_AXES), _MOST_AXES, *sample.shape)
        _, _, axes = torch.svd_lowrank(sample, rank, niter=1)
        rows = rows @ axes
        # Halfway to white: otherwise the few axes of loudness and common sounds drown those of rare ones.
        variances = rows.square().mean(0)
        # With few clips per axis the faintest axes are so by chance, and new clips vary far more along them.
        # Lifted, they would make new scores bolder than the held-out ones that set the thresholds.
        added = _ADDED_VARIANCE * variances.median() * rank / len(rows) + _NO_VARIANCE
        lift = (variances + added) ** -0.25 * (variances > _NO_VARIANCE**2)
        lift /= (variances * lift**2).sum().clamp_min(_NO_VARIANCE).sqrt()
        self.rows, self.variances = rows.mul_(lift), variances * lift**2
        self._projection = scale[:, None] * axes * lift

    def head(self, weight: Tensor, bias: Tensor) -> Head:
        """Express a layer on the axes as one on the embeddings."""
        weight = self._projection @ weight
        return Head(self._centre, self._scale, weight, bias - self._mean @ weight)


class NystromFeatures:
    """Each window's RBF kernel with a sample of them, on which a linear layer is a kernel machine.

    This is the Nyström method of Williams and Seeger (2001).
    """

    def __init__(self, linear: PcaFeatures, seed: int) -> None:
        self.windows, self._linear = linear.windows, linear
        torch.manual_seed(seed)
        self._landmarks = linear.rows[torch.randperm(len(linear.rows))[:_LANDMARKS]]
        eigenvalues, basis = torch.linalg.eigh(rbf_kernel(self._landmarks.double(), self._landmarks.double()))
        clear = eigenvalues > _LEAST_EIGENVALUE * eigenvalues.max()
        basis = (basis[:, clear] * eigenvalues[clear].rsqrt()).float()

        rows = torch.cat([rbf_kernel(part, self._landmarks) @ basis for part in linear.rows.split(_SAMPLE)])
        mean = rows.mean(0)
        rows -= mean
        variances, axes = torch.linalg.eigh((rows.T @ rows).double() / len(rows))
        total = variances.sum().clamp_min(_NO_VARIANCE)
        axes = (axes / total.sqrt()).float()
        self.rows, self.variances = rows @ axes, (variances / total).clamp_min(0).float()
        self._mean, self._projection = mean @ axes, basis @ axes

    def head(self, weight: Tensor, bias: Tensor) -> Head:
        # The layer that gives a window's place on the principal axes.
        count = self._landmarks.shape[1]
        centre, scale, axes, shift, *_ = self._linear.head(torch.eye(count), torch.zeros(count))
        bias = bias - self._mean @ weight
        return Head(centre, scale, self._projection @ weight, bias, axes, self._landmarks - shift)


def _standard(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return each column's mean, and one over its deviation, or zero if it is constant."""
    parts = rows.split(_SAMPLE)  # in doubles, as the squares of a user's vectors may not fit in singles
    mean = torch.stack([part.double().sum(0) for part in parts]).sum(0) / len(rows)
    deviation = (torch.stack([(part - mean).square().sum(0) for part in parts]).sum(0) / len(rows)).sqrt()
    return mean.float(), torch.where(deviation > 1e-6 * mean.abs() + 1e-35, 1 / deviation, 0).float()
