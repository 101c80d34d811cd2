"""What a classifier's scores are held against in each setup.

Every objective maps logits of shape (clips, members, tags) to losses of shape (clips, members). The
members are classifiers that train side by side and share nothing.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from earwitness_worker.consensus import NOT_ASKED, YES, Votes
from earwitness_worker.tagging.campaign import UNKNOWN, Doubles, Indices
from earwitness_worker.tagging.fitting.row_ranges import RowRanges

_MARGIN = 1e-4  # keeps the chance of an answer inside (0, 1)
_LAYER_RATE = 0.05


def to_probabilities(logits: Tensor, single: bool) -> Tensor:
    return logits.softmax(-1) if single else logits.sigmoid()


class Objective(nn.Module):
    def start(self, members: int) -> None:
        """Give each member fresh parameters of its own, where the objective has any."""

    def update(self, pace: float) -> None:
        """Move those parameters, after the last loss has been differentiated."""


class Labels(Objective):
    """Cross-entropy against labels or probabilities, which are NaN where unknown."""

    def __init__(self, targets: Doubles, single: bool) -> None:
        super().__init__()
        self.known = torch.from_numpy(~np.isnan(targets))
        self.targets = torch.from_numpy(np.nan_to_num(targets)).float()
        self.single = single

    def forward(self, logits: Tensor, clips: Indices) -> Tensor:
        targets, known = self.targets[clips, None], self.known[clips, None]
        if self.single:
            # A tag that was not on offer must not lose from the choice of another.
            return -(targets * logits.masked_fill(~known, -1e9).log_softmax(-1)).sum(-1)
        return ((functional.softplus(logits) - targets * logits) * known).sum(-1)


class Evidence(Objective):
    """The chance of all a clip's votes when P(yes) = p * hit + (1 - p) * false alarm, up to a constant.

    The rates enter only through `evidence`, the probability that the votes would give a tag from even
    odds. The gradient is p minus the posterior, so each step is a step of EM.
    """

    def __init__(self, evidence: Doubles, single: bool) -> None:
        super().__init__()
        self.known = torch.from_numpy(~np.isnan(evidence))
        chance = torch.from_numpy(np.nan_to_num(evidence, nan=0.0 if single else 0.5))
        self.present, self.absent = chance.log().float(), (-chance).log1p().float()
        self.single = single

    def forward(self, logits: Tensor, clips: Indices) -> Tensor:
        present, absent, known = self.present[clips, None], self.absent[clips, None], self.known[clips, None]
        if self.single:
            return -(logits.masked_fill(~known, -1e9).log_softmax(-1) + present).logsumexp(-1)
        return ((functional.softplus(logits) - torch.logaddexp(logits + present, absent)) * known).sum(-1)


class Answers(Objective):
    """Each answer as a separate example, its ticks multiplied by the annotator's `competence`."""

    def __init__(self, votes: Votes, gold: NDArray[np.int8], competence: Doubles | None = None) -> None:
        super().__init__()
        self.votes = votes.in_order()
        self.ranges = RowRanges(np.diff(self.votes.starts))
        self.usual_count = max(len(votes.clip) / votes.n_clips, 1.0)
        self.competence = (np.ones(votes.n_annotators) if competence is None else competence).astype(
            np.float32
        )
        known = gold != UNKNOWN
        self.gold = Labels(np.where(known, gold, np.nan), votes.single) if known.any() else None

    def forward(self, logits: Tensor, clips: Indices) -> Tensor:
        rows, owners = self.ranges.of(clips)
        answer, annotator = self.votes.answer.take(rows, 0)[:, None], self.votes.annotator[rows]
        yes = (answer == YES) * self.competence[annotator, None, None]
        no = (answer != NOT_ASKED) - yes

        heard, losses = to_probabilities(logits, self.votes.single), torch.zeros(logits.shape[:2])
        if self.gold is not None:  # it teaches the classifier, and its clips' answers teach only the layer
            heard = torch.where(self.gold.known[clips, None], self.gold.targets[clips, None], heard)
            losses = self.gold(logits, clips)
        owner = torch.from_numpy(owners)
        chance = self.ticking(heard.index_select(0, owner), torch.from_numpy(annotator).long())
        chance = functional.hardtanh(chance, _MARGIN, 1 - _MARGIN)  # a clamp with a cheaper gradient
        fit = torch.from_numpy(yes) * chance.log() + torch.from_numpy(no) * (1 - chance).log()
        return losses.index_add(0, owner, fit.sum(-1), alpha=-1 / self.usual_count)

    def ticking(self, heard: Tensor, annotator: Tensor) -> Tensor:
        """The chance of a tick, given the chance of the sound."""
        return heard


class CrowdLayer(Answers):
    """The classifier's probabilities times a learned vector per annotator (Rodrigues and Pereira, 2018).

    The vectors follow AdaGrad answer by answer, so a step costs the same for any number of annotators.
    """

    log_weights: Tensor  # logarithms, because a weight that crossed zero would be clamped and stay there
    squares: Tensor

    def start(self, members: int) -> None:
        shape = (self.votes.n_annotators, members, self.votes.n_tags)
        self.register_buffer("log_weights", torch.zeros(shape))
        self.register_buffer("squares", torch.full(shape, 1e-12))

    def ticking(self, heard: Tensor, annotator: Tensor) -> Tensor:
        self._used = annotator, self.log_weights.index_select(0, annotator).requires_grad_()
        return heard * self._used[1].exp()

    def update(self, pace: float) -> None:
        annotator, rows = self._used
        assert rows.grad is not None
        self.squares.index_add_(0, annotator, rows.grad.square())
        steps = self.squares.index_select(0, annotator).rsqrt_().mul_(rows.grad).mul_(-_LAYER_RATE * pace)
        self.log_weights.index_add_(0, annotator, steps)

    def weights(self, member: int) -> Doubles:
        """Return one member's (annotators, tags) vectors."""
        return np.asarray(self.log_weights[:, member].exp().numpy(), np.float64)
