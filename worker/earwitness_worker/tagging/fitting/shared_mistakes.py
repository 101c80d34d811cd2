"""Single choice: mistakes that a whole crowd makes together, such as calling a metal song rock.

Votes cannot show them, but held-out scores can: even the clips that sound most like a tag then carry
another's label. This is the forward correction of Patrini et al. (CVPR 2017), with a fitted matrix.
"""

import numpy as np
import torch
from torch import Tensor

from earwitness_worker.tagging.campaign import Doubles, Mask
from earwitness_worker.tagging.fitting.calibration import CLEAR_GAIN, minimise

_IMAGINED_CLIPS, _IMAGINED_RIGHT = 3.0, 0.9  # the prior on each row of the matrix
_MOST_ENTRIES = 4  # of the matrix, per clip; more cannot be learned


def allow_for_shared_mistakes(logits: Tensor, evidence: Doubles, is_gold: Mask) -> Doubles:
    """Return the evidence for each true tag, given that for each tag that the crowd would agree on."""
    clips, tags = logits.shape
    if tags**2 > _MOST_ENTRIES * clips:
        return evidence
    agreed, trusted = (
        torch.from_numpy(np.nan_to_num(evidence)),
        torch.from_numpy(is_gold).any(1, keepdim=True),
    )
    offered = torch.from_numpy(~np.isnan(evidence))
    imagined = _IMAGINED_CLIPS * (_IMAGINED_RIGHT * torch.eye(tags).double() + (1 - _IMAGINED_RIGHT) / tags)

    def spread(matrix: Tensor) -> Tensor:
        return torch.where(trusted, agreed, agreed @ matrix.T)

    def misfit(line: Tensor, heard: Tensor) -> Tensor:
        chances = (logits * line[0].exp() + line[1:]).masked_fill(~offered, -1e9).softmax(1)
        return line.square().sum() / 2 - (chances * heard).sum(1).clamp_min(1e-300).log().sum()

    def unpack(values: Tensor) -> tuple[Tensor, Tensor]:
        return values[: tags + 1], values[tags + 1 :].view(tags, tags).softmax(1)

    def loss(values: Tensor) -> Tensor:
        line, matrix = unpack(values)
        return misfit(line, spread(matrix)) - (imagined * matrix.log()).sum()

    plain = minimise(lambda line: misfit(line, agreed), np.zeros(tags + 1))
    line, matrix = unpack(minimise(loss, np.append(plain.numpy(), imagined.log().numpy())))
    if misfit(plain, agreed) - misfit(line, spread(matrix)) < CLEAR_GAIN + tags:
        return evidence
    return np.where(offered, spread(matrix), np.nan)
