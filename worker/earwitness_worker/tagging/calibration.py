"""Turn held-out logits into probabilities, and choose each tag's threshold from them."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, logit
from torch import Tensor

from earwitness_worker.tagging.campaign import Doubles, Indices
from earwitness_worker.tagging.objectives import Objective

# Prior deviations: of the tags' common line from "as scored", and of each tag's line from the common one.
_COMMON_SLOPE, _COMMON_SHIFT, _OWN_SLOPE, _OWN_SHIFT = 0.5, 2.0, 0.25, 1.0
_FLATTEST = 0.01
# F1 rewards tagging everything when the scores know nothing about a rare tag. No user wants that.
_LEAST_CHANCE = 0.2


class Calibration(NamedTuple):
    slope: Doubles
    shift: Doubles

    def apply(self, logits: Tensor) -> Tensor:
        return logits * torch.from_numpy(self.slope) + torch.from_numpy(self.shift)


def calibrate(logits: Tensor, objective: Objective, clips: Indices) -> Calibration:
    """Fit a rising line per tag (Platt, 1999). A tag with few positives takes its line from the others."""
    tags, centre = logits.shape[1], logits.double().mean(0)

    def loss(values: Doubles) -> tuple[float, Doubles]:
        line = torch.tensor(values, requires_grad=True)
        slope, shift = line.view(2, tags)
        calibrated = (logits - centre) * slope + centre + shift
        # The shift that matters for a threshold is the one at even odds.
        shift = shift + centre * (1 - slope)
        prior = _spread(slope - 1, _COMMON_SLOPE, _OWN_SLOPE) + _spread(shift, _COMMON_SHIFT, _OWN_SHIFT)
        total = objective(calibrated[:, None], clips).sum() + prior
        total.backward()
        assert line.grad is not None
        return total.item(), line.grad.numpy()

    bounds = [(_FLATTEST, None)] * tags + [(None, None)] * tags
    best = minimize(loss, np.repeat([1.0, 0.0], tags), jac=True, bounds=bounds, options={"ftol": 1e-6})
    slope, shift = best.x.reshape(2, tags)
    return Calibration(slope, shift + centre.numpy() * (1 - slope))


def choose_thresholds(logits: Tensor, calibration: Calibration) -> Doubles:
    """Return the raw scores at which the expected F1 is highest.

    For calibrated probabilities that is half the best F1 (Lipton et al., 2014). Every clip's probability
    goes into it, so it is steadier than a search among a rare tag's few positives.
    """
    chances = -np.sort(-calibration.apply(logits).sigmoid().numpy(), axis=0)
    claimed = np.arange(1, len(chances) + 1)[:, None]
    best_f1 = (2 * chances.cumsum(0) / (claimed + chances.sum(0))).max(0)
    cut = (logit(np.maximum(best_f1 / 2, _LEAST_CHANCE)) - calibration.shift) / calibration.slope
    return np.asarray(expit(cut).clip(1e-6, 1 - 1e-6))


def _spread(values: Tensor, common: float, own: float) -> Tensor:
    return ((values.mean() / common) ** 2 + ((values - values.mean()) / own).square().sum()) / 2
