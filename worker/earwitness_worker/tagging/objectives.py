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
from earwitness_worker.tagging.runs import Runs

_MARGIN = 1e-4  # keeps the chance of an answer inside (0, 1)


def to_probabilities(logits: Tensor, single: bool) -> Tensor:
    return logits.softmax(-1) if single else logits.sigmoid()


class Objective(nn.Module):
    def start(self, members: int) -> None:
        """Give each member fresh parameters of its own, where the objective has any."""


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
        order = np.argsort(votes.clip, kind="stable")
        self.answer, self.annotator = votes.answer[order], votes.annotator[order].astype(np.int64)
        self.runs = Runs(np.bincount(votes.clip, minlength=votes.n_clips))
        self.usual_count = max(len(order) / votes.n_clips, 1.0)
        self.competence = None if competence is None else torch.from_numpy(np.nan_to_num(competence)).float()
        self.gold = torch.from_numpy(gold)
        self.anchor = Labels(np.where(gold == UNKNOWN, np.nan, gold), votes.single)
        self.single = votes.single

    def forward(self, logits: Tensor, clips: Indices) -> Tensor:
        rows, owners = self.runs.of(clips)
        owner = torch.from_numpy(owners)
        answer, annotator = torch.from_numpy(self.answer[rows, None]), torch.from_numpy(self.annotator[rows])

        # Where there is gold it teaches the classifier, and the answers teach only the crowd layer.
        gold = self.gold[clips, None]
        heard = torch.where(gold == UNKNOWN, to_probabilities(logits, self.single), gold.float())
        chance = self.ticking(heard.index_select(0, owner), annotator).clamp(_MARGIN, 1 - _MARGIN)
        ticks = (answer == YES).float()
        if self.competence is not None:
            ticks *= self.competence[annotator, None, None]
        asked = (answer != NOT_ASKED).float().expand_as(chance)
        losses = functional.binary_cross_entropy(chance, ticks.expand_as(chance), asked, reduction="none")
        return torch.index_add(self.anchor(logits, clips), 0, owner, losses.sum(-1) / self.usual_count)

    def ticking(self, heard: Tensor, annotator: Tensor) -> Tensor:
        """The chance of a tick, given the chance of the sound."""
        return heard


class CrowdLayer(Answers):
    """The classifier's probabilities times a learned vector per annotator (Rodrigues and Pereira, 2018).

    Gradients are sparse, so a step touches only the annotators in its batch.
    """

    def __init__(self, votes: Votes, gold: NDArray[np.int8]) -> None:
        super().__init__(votes, gold)
        self.shape = (votes.n_annotators, votes.n_tags)

    def start(self, members: int) -> None:
        # As logarithms, because a weight that crossed zero would be clamped and never come back.
        self.log_weights = nn.Parameter(torch.zeros(self.shape[0], members * self.shape[1]))

    def ticking(self, heard: Tensor, annotator: Tensor) -> Tensor:
        return heard * functional.embedding(annotator, self.log_weights, sparse=True).view_as(heard).exp()

    def weights(self, member: int) -> Doubles:
        """Return one member's (annotators, tags) vectors."""
        chosen = self.log_weights.detach().unflatten(1, (-1, self.shape[1]))[:, member]
        return np.asarray(chosen.double().exp())
