"""The part of a campaign that training may see. Test clips, and who answered only those, are not in it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit, logit

from earwitness_worker.consensus import (
    NO,
    NOT_ASKED,
    YES,
    Consensus,
    Labelling,
    Votes,
    count_copies_once,
    fit,
    fit_labels,
)
from earwitness_worker.tagging.campaign import UNKNOWN, Campaign, Doubles, Indices, Mask, Progress
from earwitness_worker.tagging.clips.splits import TRAIN, VALIDATION, Split

_SURE = 1e-6  # how near to 0 or 1 a probability from votes may come


@dataclass(frozen=True)
class TrainingSet:
    clips: Indices  # their numbers in the campaign
    annotators: Indices  # likewise
    votes: Votes  # numbered afresh, and with one answer a clip from each ring of accounts that copy
    gold: NDArray[np.int8]
    fold: Indices
    validation: Mask
    own_validation: bool  # the user named the validation clips, so the kept model must not learn from them
    seed: int

    @classmethod
    def of(cls, campaign: Campaign, split: Split, use_gold: bool, seed: int) -> "TrainingSet":
        clips = np.isin(split.side, (TRAIN, VALIDATION))
        votes = campaign.votes.rows(clips[campaign.votes.clip])
        annotators, annotator = np.unique(votes.annotator, return_inverse=True)
        clip = (clips.cumsum() - 1)[votes.clip]
        votes = replace(
            votes,
            clip=clip.astype(np.int32),
            annotator=annotator.astype(np.int32),
            n_clips=int(clips.sum()),
            n_annotators=len(annotators),
        )
        gold = campaign.gold[clips] if use_gold else np.full_like(campaign.gold[clips], UNKNOWN)
        fold = np.unique(split.fold[clips], return_inverse=True)[1]
        validation = split.side[clips] == VALIDATION
        numbers = np.flatnonzero(clips), annotators.astype(np.intp)
        return cls(*numbers, count_copies_once(votes), gold, fold, validation, split.own_validation, seed)

    def one_sided(self) -> Mask:
        """Mark the tags with no yes, or no no. Nothing shows what sets them apart."""
        yes, no = ((self.votes.answer == mark).any(0) | (self.gold == mark).any(0) for mark in (YES, NO))
        return np.asarray(~yes if self.votes.single else ~(yes & no))

    def labels(self, method: str, progress: Progress) -> Labelling:
        return fit_labels(
            self.votes, method, gold=self.gold, seed=self.seed, progress=partial(progress, "consensus")
        )

    def consensus(self, method: str, progress: Progress, prior: Doubles | None = None) -> Consensus:
        return fit(
            self.votes,
            method,
            gold=self.gold,
            prior=prior,
            seed=self.seed,
            progress=partial(progress, "consensus"),
        )

    def without_own_validation(self) -> "TrainingSet":
        hidden = self.validation & self.own_validation
        gold = np.where(hidden[:, None], np.int8(UNKNOWN), self.gold)
        return replace(self, votes=self.votes.rows(~hidden[self.votes.clip]), gold=gold)

    def starting_logits(self) -> torch.Tensor:
        """Each tag's share of yeses. A tag that nobody was asked about keeps this, so it is never given."""
        seen = self.without_own_validation()
        yes, asked = (counts.sum(0) for counts in seen.votes.by_clip)
        yes, asked = yes + (seen.gold == 1).sum(0), asked + (seen.gold != UNKNOWN).sum(0)
        share = np.where(asked > 0, (yes + 0.5) / (asked + 1), _SURE)
        return torch.from_numpy(np.log(share) if self.votes.single else logit(share)).float()


def has_votes(campaign: Campaign) -> Mask:
    heard = np.zeros(campaign.votes.n_clips, bool)
    heard[campaign.votes.clip[(campaign.votes.answer != NOT_ASKED).any(1)]] = True
    return heard


def evidence(consensus: Labelling, single: bool) -> Doubles:
    """Take the prevalence out of a consensus, leaving what the votes alone would say from even odds."""
    before = np.clip(consensus.prevalence, _SURE, 1 - _SURE)
    after = np.clip(consensus.probabilities, _SURE, 1 - _SURE)
    if single:
        odds = after / before
        chance = odds / np.maximum(np.nansum(odds, 1, keepdims=True), _SURE)
    else:
        chance = expit(logit(after) - logit(before))
    return np.where(consensus.is_gold, consensus.probabilities, chance)
