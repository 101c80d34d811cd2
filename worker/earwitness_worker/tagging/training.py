"""Train a tagger on a campaign: split, fit, choose thresholds, and score the result."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from earwitness.errors import Conflict
from earwitness_worker.consensus import Consensus, fit
from earwitness_worker.tagging import setups
from earwitness_worker.tagging.background import prepare_scanning
from earwitness_worker.tagging.calibration import calibrate, choose_thresholds
from earwitness_worker.tagging.campaign import (
    UNKNOWN,
    Campaign,
    Doubles,
    History,
    Library,
    Mask,
    Progress,
    Watch,
    quiet,
)
from earwitness_worker.tagging.lesson import Lesson, has_votes
from earwitness_worker.tagging.loop import NOBODY
from earwitness_worker.tagging.metrics import evaluate
from earwitness_worker.tagging.objectives import Labels
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.sources import EndToEnd, Fitted, Source, open_source
from earwitness_worker.tagging.splits import NAMES, TEST, TRAIN, VALIDATION, Split, split_clips
from earwitness_worker.tagging.tagger import Tagger


@dataclass(frozen=True)
class Trained:
    tagger: Tagger
    splits: list[str | None]  # as used; None for a clip that was left out
    left_out: dict[str, int]  # clips, by reason
    metrics: dict[str, dict[str, Any]]  # by split, then by reference
    history: History
    chosen: dict[str, Any]
    annotator_vectors: dict[str, Doubles]  # (annotators, tags)


def train(
    campaign: Campaign,
    settings: TrainSettings,
    library: Library,
    runtime: Runtime,
    progress: Progress = quiet,
    watch: Watch = quiet,
) -> Trained:
    source = open_source(campaign, settings, library, runtime, progress, watch)
    split, left_out = _select(source)
    learned_from = np.isin(split.side, (TRAIN, VALIDATION))
    lesson = Lesson.of(campaign, learned_from, split.fold, settings.use_gold, settings.seed)
    lesson = replace(
        lesson, validation=split.side[learned_from] == VALIDATION, own_validation=split.own_validation
    )
    objective, truth = setups.prepare(settings.setup, lesson, source)
    fitted = source.fit(lesson, objective)
    unlearned = lesson.one_sided()
    window_seconds, background = prepare_scanning(source, lesson, truth.labels, fitted)

    tagger = Tagger(
        tags=campaign.tags,
        single=campaign.votes.single,
        thresholds=dict(zip(campaign.tags, _thresholds(source, lesson, fitted, truth).tolist(), strict=True)),
        backbone=settings.backbone,
        variant=settings.variant,
        precision=settings.precision,
        weights_hash=source.backbone.weights_hash if source.backbone else "",
        tuned=isinstance(source, EndToEnd),
        window_seconds=window_seconds,
        head=fitted.head.without(torch.from_numpy(unlearned)),
        background=background,
        embedder=fitted.embedder,
    )
    vectors = {}
    for name, values in setups.annotator_vectors(settings.setup, lesson, truth, fitted).items():
        vectors[name] = np.full((campaign.votes.n_annotators, len(campaign.tags)), np.nan)
        vectors[name][lesson.annotators] = values
    judged = fitted.roles.judge != NOBODY
    return Trained(
        tagger=tagger,
        splits=[NAMES[side] for side in split.side],
        left_out=left_out,
        metrics=_metrics(source, split, fitted, tagger),
        history=fitted.outcome.history,
        chosen=fitted.chosen
        | {
            "stopping_epoch": fitted.outcome.epoch,
            "unlearned_tags": list(compress(campaign.tags, unlearned)),
            "validation_clips": int(judged.sum()),
            "validation_folds": len(np.unique(fitted.roles.judge[judged])),
        },
        annotator_vectors=vectors,
    )


def _select(source: Source) -> tuple[Split, dict[str, int]]:
    """Split the clips, and then count and drop those that cannot be used."""
    campaign, settings = source.campaign, source.settings
    present, voted, has_gold = source.present(), has_votes(campaign), (campaign.gold != UNKNOWN).any(1)
    split = split_clips(campaign, present & (voted | has_gold), settings.seed)
    answered = voted | (has_gold & (settings.use_gold | (split.side == TEST)))
    wanted = (split.side > 0) & answered
    lacking = "no_audio" if source.backbone else "no_vector"
    reasons = {
        lacking: ~present,
        "no_votes": present & ~answered,
        "copy_of_held_out": split.copies & answered,
    }

    def require_training(clips: Mask) -> None:
        if not (clips & voted & (split.side == TRAIN)).any():
            counts = ", ".join(f"{mask.sum()} {reason.replace('_', ' ')}" for reason, mask in reasons.items())
            raise Conflict(
                f"No training clip has both {'audio' if source.backbone else 'a vector'} and votes. Of "
                f"{len(clips)} clips, {(split.side > TRAIN).sum()} are for testing or validation, and these "
                f"are left out: {counts}. Add what is missing, or mark clips as train."
            )

    require_training(wanted)
    usable = wanted.copy()
    usable[wanted] = source.read(np.flatnonzero(wanted))
    reasons["unreadable_audio"] = wanted & ~usable
    require_training(usable)
    return replace(split, side=split.side * usable), {name: int(mask.sum()) for name, mask in reasons.items()}


def _thresholds(source: Source, lesson: Lesson, fitted: Fitted, truth: Consensus) -> Doubles:
    single, fixed = lesson.votes.single, source.settings.threshold
    if fixed is not None or single:
        return np.full(lesson.votes.n_tags, fixed or 0.5)
    clips, logits = np.flatnonzero(fitted.roles.judge != NOBODY), fitted.outcome.held_out
    if not len(clips):  # one group cannot be split, so the training clips must do
        clips = np.arange(len(lesson.clips))
        each = (
            fitted.head.logits(torch.from_numpy(rows)) for rows in source.embeddings(lesson.clips, fitted)
        )
        logits = torch.stack([windows.amax(0) for windows in each])
    return choose_thresholds(logits, calibrate(logits, Labels(truth.probabilities, single), clips))


def _metrics(source: Source, split: Split, fitted: Fitted, tagger: Tagger) -> dict[str, dict[str, Any]]:
    campaign = source.campaign
    clips = np.flatnonzero(np.isin(split.side, (TRAIN, TEST)))
    scores = np.empty((len(clips), len(campaign.tags)), np.float32)
    given = np.empty(scores.shape, bool)
    for index, embeddings in enumerate(source.embeddings(clips, fitted)):
        source.progress("scoring", index, len(clips))
        scores[index], given[index] = tagger.judge_clip(embeddings)

    references = {
        "gold": campaign.gold if campaign.scored_gold is None else campaign.scored_gold,
        "consensus": _labels(source, gold=campaign.gold),
        "majority": _labels(source, method="majority"),
        "mace": _labels(source, method="mace"),
    }
    metrics: dict[str, dict[str, Any]] = {}
    for side in (TRAIN, TEST):
        rows = split.side[clips] == side
        predicted = given[rows]
        for name, labels in references.items():
            if result := evaluate(campaign.tags, scores[rows], predicted, labels[clips[rows]], tagger.single):
                metrics.setdefault(str(NAMES[side]), {})[name] = result
    return metrics


def _labels(source: Source, **options: Any) -> NDArray[np.int8]:
    """A reference from all the votes. The model is finished by now, so they cannot reach it."""
    progress = partial(source.progress, "scoring")
    consensus = fit(source.campaign.votes, seed=source.settings.seed, progress=progress, **options)
    return np.where(np.isnan(consensus.probabilities), UNKNOWN, consensus.labels).astype(np.int8)
