"""A consensus in which the audio has a say, through scores from classifiers that never saw the clip."""

from collections.abc import Callable

import numpy as np

from earwitness.errors import Conflict, InvalidInput
from earwitness_worker.consensus import Consensus, fit
from earwitness_worker.consensus.fitting import TAKE_A_PRIOR
from earwitness_worker.tagging.calibration import calibrate
from earwitness_worker.tagging.campaign import UNKNOWN, Campaign, Doubles, Library, Progress, quiet
from earwitness_worker.tagging.lesson import Lesson, evidence, has_votes
from earwitness_worker.tagging.objectives import Evidence, to_probabilities
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.sources import Source, open_source
from earwitness_worker.tagging.splits import deal_folds, likely_tags, related


def fit_with_audio(
    campaign: Campaign,
    *,
    backbone: str,
    variant: str | None = None,
    precision: str = "auto",
    method: str = "hierarchical",
    use_gold: bool = True,
    seed: int = 0,
    library: Library,
    runtime: Runtime,
    progress: Progress = quiet,
) -> Consensus:
    """Aggregate all clips' votes. A clip without audio has its votes alone."""
    if method not in TAKE_A_PRIOR:
        raise InvalidInput(f"`{method}` cannot use the audio. Use {' or '.join(TAKE_A_PRIOR)}.")
    settings = TrainSettings(backbone, variant, precision, seed=seed)
    source = open_source(campaign, settings, library, runtime, progress)
    gold = campaign.gold if use_gold else np.full_like(campaign.gold, UNKNOWN)

    def consensus(prior: Doubles | None) -> Consensus:
        def report(done: int, total: int) -> None:
            progress("consensus", done, total)

        return fit(campaign.votes, method, gold=gold, prior=prior, seed=seed, progress=report)

    alone = consensus(None)
    usable = source.present() & (has_votes(campaign) | (gold != UNKNOWN).any(1))
    usable[usable] = source.read(np.flatnonzero(usable))
    if not usable.any():
        raise Conflict("No clip with votes has audio or a vector. Upload some, or leave the backbone out.")
    fold = np.zeros(len(usable), np.intp)
    fold[usable] = deal_folds(related(campaign)[usable], likely_tags(campaign)[usable], seed)
    return inform(source, Lesson.of(campaign, usable, fold, use_gold, seed), alone, consensus, usable)


def inform(
    source: Source, lesson: Lesson, alone: Consensus, consensus: Callable[[Doubles], Consensus], rows
) -> Consensus:
    if not lesson.fold.any():
        return alone
    single = lesson.votes.single
    objective = Evidence(evidence(alone, single)[rows], single)
    logits = source.out_of_fold(lesson, objective)
    calibration = calibrate(logits, objective, np.arange(len(logits)))
    prior = np.full(alone.probabilities.shape, np.nan)
    prior[rows] = to_probabilities(calibration.apply(logits), single).numpy()
    return consensus(prior)
