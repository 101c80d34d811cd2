"""Turn held-out logits into probabilities, and choose each tag's threshold from them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logit
from torch import Tensor

from earwitness_worker.tagging.campaign import Doubles, Indices
from earwitness_worker.tagging.fitting.objectives import Objective

CLEAR_GAIN = 3.0  # nats of held-out likelihood, which luck gives a useless choice about once in a hundred
# Prior deviations: of the tags' common line from "as scored", and of each tag's line from the common one.
_COMMON_SLOPE, _COMMON_SHIFT, _OWN_SLOPE, _OWN_SHIFT = 0.5, 2.0, 0.25, 1.0
_FLATTEST = 0.01
# F1 rewards tagging everything when the scores know nothing about a rare tag. No user wants that.
_LEAST_CHANCE = 0.2


class Calibration(NamedTuple):
    slope: Tensor
    shift: Tensor

    def apply(self, logits: Tensor) -> Tensor:
        return logits * self.slope + self.shift


def calibrate(logits: Tensor, objective: Objective, clips: Indices) -> Calibration:
    """Fit a rising line per tag (Platt, 1999). A tag with few positives takes its line from the others."""
    centre = logits.double().mean(0)

    def line(values: Tensor) -> Calibration:
        slope, lift = values.view(2, -1)  # turning about the centre, the two are found almost apart
        return Calibration(slope, lift + centre * (1 - slope))

    def loss(values: Tensor) -> Tensor:
        slope, shift = line(values)
        prior = _penalty(slope - 1, _COMMON_SLOPE, _OWN_SLOPE) + _penalty(shift, _COMMON_SHIFT, _OWN_SHIFT)
        losses: Tensor = objective((logits * slope.float() + shift.float())[:, None], clips)
        return losses.double().sum() + prior

    return line(
        minimise(loss, np.repeat([1.0, 0.0], len(centre)), np.repeat([_FLATTEST, -np.inf], len(centre)))
    )


def choose_thresholds(logits: Tensor, calibration: Calibration) -> Doubles:
    """Return the raw scores at which the expected F1 is highest.

    For calibrated probabilities that is half the best F1 (Lipton et al., 2014). Every clip's probability
    goes into it, so it is steadier than a search among a rare tag's few positives.
    """
    chances = -np.sort(-calibration.apply(logits).sigmoid().numpy(), axis=0)
    claimed = np.arange(1, len(chances) + 1)[:, None]
    best_f1 = (2 * chances.cumsum(0) / (claimed + chances.sum(0))).max(0)
    cut = logit(np.maximum(best_f1 / 2, _LEAST_CHANCE))
    return np.asarray(
        expit((cut - calibration.shift.numpy()) / calibration.slope.numpy()).clip(1e-6, 1 - 1e-6)
    )


def minimise(loss: Callable[[Tensor], Tensor], start: Doubles, lowest: Doubles | float = -np.inf) -> Tensor:
    def with_gradient(values: Doubles) -> tuple[float, Doubles]:
        point = torch.tensor(values, requires_grad=True)
        value = loss(point)
        return value.item(), torch.autograd.grad(value, point)[0].numpy()

    options = {"ftol": 1e-7, "maxiter": 100}
    best = minimize(with_gradient, start, method="L-BFGS-B", jac=True, bounds=Bounds(lowest), options=options)
    return torch.from_numpy(best.x)


def _penalty(values: Tensor, common: float, own: float) -> Tensor:
    return ((values.mean() / common) ** 2 + ((values - values.mean()) / own).square().sum()) / 2
