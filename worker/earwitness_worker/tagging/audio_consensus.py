"""A consensus in which the audio has a say, through scores from classifiers that never saw the clip."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from earwitness.errors import Conflict, InvalidInput
from earwitness_worker.consensus import Consensus, fit
from earwitness_worker.consensus.fitting import TAKE_A_PRIOR
from earwitness_worker.tagging.campaign import UNKNOWN, Campaign, Doubles, Library, Progress, quiet
from earwitness_worker.tagging.clips.splits import TRAIN, Split, deal_folds, likely_tags, related
from earwitness_worker.tagging.clips.training_set import TrainingSet, evidence, has_votes
from earwitness_worker.tagging.fitting.calibration import CLEAR_GAIN, calibrate
from earwitness_worker.tagging.fitting.objectives import Evidence, to_probabilities
from earwitness_worker.tagging.fitting.trainers import open_trainer
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings


def fit_with_audio(
    campaign: Campaign,
    *,
    backbone: str,
    variant: str | None = None,
    precision: str = "auto",
    method: str = "hierarchical",
    use_gold: bool = True,
    seed: int = 0,
    slowdown: int = 1,
    library: Library,
    runtime: Runtime,
    progress: Progress = quiet,
) -> Consensus:
    """Aggregate all clips' votes. A clip without audio has its votes alone."""
    if method not in TAKE_A_PRIOR:
        raise InvalidInput(f"`{method}` cannot use the audio. Use {' or '.join(TAKE_A_PRIOR)}.")
    settings = TrainSettings(backbone, variant, precision, seed=seed, slowdown=slowdown)
    trainer = open_trainer(campaign, settings, library, runtime, progress, quiet)
    gold = campaign.gold if use_gold else np.full_like(campaign.gold, UNKNOWN)

    def consensus(prior: Doubles | None) -> Consensus:
        return fit(
            campaign.votes, method, gold=gold, prior=prior, seed=seed, progress=partial(progress, "consensus")
        )

    alone = consensus(None)
    usable = trainer.present() & (has_votes(campaign) | (gold != UNKNOWN).any(1))
    usable[usable] = trainer.read(np.flatnonzero(usable))
    if not usable.any():
        raise Conflict("No clip with votes has audio or a vector. Upload some, or leave the backbone out.")
    fold = np.zeros(len(usable), np.intp)
    fold[usable] = deal_folds(related(campaign)[usable], likely_tags(campaign)[usable], seed)
    data = TrainingSet.of(campaign, Split(usable * TRAIN, fold, False, np.zeros_like(usable)), use_gold, seed)
    if not data.fold.any():
        return alone

    single = campaign.votes.single
    # `dawid-skene` counts every copy of an answer. The classifiers must not learn from those.
    counts_copies = (alone.ring >= 0).any() and not len(alone.copied.clip)
    heard = (
        evidence(data.labels(method, progress), single) if counts_copies else evidence(alone, single)[usable]
    )
    prior = np.full(gold.shape, np.nan)
    prior[usable] = audio_prior(trainer.out_of_fold(data, Evidence(heard, single)), heard, single)
    return alone if np.isnan(prior).all() else consensus(prior)


def audio_prior(logits: Tensor, heard: Doubles, single: bool) -> Doubles:
    """Calibrate out-of-fold logits on the votes' evidence. NaN for a tag that they tell nothing about."""
    clips = np.arange(len(logits))
    objective = Evidence(heard, single)
    informed = calibrate(logits, objective, clips).apply(logits)
    blind = logits.mean(0).expand_as(logits)
    blind = calibrate(blind, objective, clips).apply(blind)

    prior: Doubles = to_probabilities(informed, single).numpy()
    for tags in [slice(None)] if single else [slice(tag, tag + 1) for tag in range(heard.shape[1])]:
        losses = Evidence(heard[:, tags], single)(torch.stack([blind[:, tags], informed[:, tags]], 1), clips)
        without, with_audio = losses.sum(0)
        if without - with_audio < CLEAR_GAIN + (heard.shape[1] if single else 0):
            prior[:, tags] = np.nan
    return prior
