"""Train a tagger on a campaign: split, fit, choose thresholds, and score the result."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from earwitness.errors import Conflict
from earwitness_worker.consensus import Labelling, fit_labels
from earwitness_worker.tagging import setups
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
from earwitness_worker.tagging.clips.splits import NAMES, TEST, TRAIN, Split, split_clips
from earwitness_worker.tagging.clips.training_set import TrainingSet, has_votes
from earwitness_worker.tagging.detection.hearing import windows_of
from earwitness_worker.tagging.detection.training import train_detector
from earwitness_worker.tagging.fitting.background import prepare_scanning
from earwitness_worker.tagging.fitting.calibration import calibrate, choose_thresholds
from earwitness_worker.tagging.fitting.loop import NOBODY
from earwitness_worker.tagging.fitting.objectives import Labels
from earwitness_worker.tagging.fitting.trainers import EndToEndTrainer, Fitted, Trainer, open_trainer
from earwitness_worker.tagging.metrics import evaluate
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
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
    trainer = open_trainer(campaign, settings, library, runtime, progress, watch)
    split, left_out = _select(trainer)
    data = TrainingSet.of(campaign, split, settings.use_gold, settings.seed)
    fitted, truth = setups.fit(settings.setup, data, trainer)
    found = train_detector(
        trainer, data, fitted, truth.probabilities, _thresholds(trainer, data, fitted, truth)
    )
    scanning = prepare_scanning(trainer, data, truth.labels, fitted, bool(found.timed.all()))

    tagger = Tagger(
        tags=campaign.tags,
        single=campaign.votes.single,
        thresholds=dict(zip(campaign.tags, found.thresholds.tolist(), strict=True)),
        backbone=settings.backbone,
        variant=settings.variant,
        precision=settings.precision,
        slowdown=settings.slowdown,
        weights_hash=trainer.backbone.weights_hash if trainer.backbone else "",
        tuned=isinstance(trainer, EndToEndTrainer),
        **scanning._asdict(),
        head=found.head.without(torch.from_numpy(found.unlearned)),
        levelled=bool(fitted.embedder and fitted.embedder.levelled),
        detector=found.detector,
        clip_windows=found.clip_windows,
        embedder=fitted.embedder,
        parents=campaign.votes.tree.named(campaign.tags),
    )
    vectors = {}
    for name, values in setups.annotator_vectors(data, truth, fitted).items():
        vectors[name] = np.full((campaign.votes.n_annotators, len(campaign.tags)), np.nan)
        vectors[name][data.annotators] = values
    judged = fitted.roles.judge != NOBODY
    return Trained(
        tagger=tagger,
        splits=[NAMES[side] for side in split.side],
        left_out=left_out,
        metrics=_metrics(trainer, split, fitted, tagger),
        history=fitted.outcome.history,
        chosen=fitted.chosen
        | {
            "stopping_epoch": fitted.outcome.epoch,
            "unlearned_tags": list(compress(campaign.tags, found.unlearned)),
            "timed_tags": list(compress(campaign.tags, found.timed)),
            "validation_clips": int(judged.sum()),
            "validation_folds": len(np.unique(fitted.roles.judge[judged])),
        },
        annotator_vectors=vectors,
    )


def _select(trainer: Trainer) -> tuple[Split, dict[str, int]]:
    """Split the clips, and then count and drop those that cannot be used."""
    campaign, settings = trainer.campaign, trainer.settings
    present, voted, has_gold = trainer.present(), has_votes(campaign), (campaign.gold != UNKNOWN).any(1)
    split = split_clips(campaign, present & (voted | has_gold), settings.seed)
    answered = voted | (has_gold & (settings.use_gold | (split.side == TEST)))
    wanted = (split.side > 0) & answered
    lacking = "no_audio" if trainer.backbone else "no_vector"
    reasons = {
        lacking: ~present,
        "no_votes": present & ~answered,
        "copy_of_held_out": split.copies & answered,
    }

    def require_training(clips: Mask) -> None:
        if not (clips & voted & (split.side == TRAIN)).any():
            counts = ", ".join(f"{mask.sum()} {reason.replace('_', ' ')}" for reason, mask in reasons.items())
            raise Conflict(
                f"No training clip has both {'audio' if trainer.backbone else 'a vector'} and votes. Of "
                f"{len(clips)} clips, {(split.side > TRAIN).sum()} are for testing or validation, and these "
                f"are left out: {counts}. Add what is missing, or mark clips as train."
            )

    require_training(wanted)
    usable = wanted.copy()
    usable[wanted] = trainer.read(np.flatnonzero(wanted))
    reasons["unreadable_audio"] = wanted & ~usable
    require_training(usable)
    return replace(split, side=split.side * usable), {name: int(mask.sum()) for name, mask in reasons.items()}


def _thresholds(trainer: Trainer, data: TrainingSet, fitted: Fitted, truth: Labelling) -> Doubles:
    single, fixed = data.votes.single, trainer.settings.threshold
    if fixed is not None or single:
        return np.full(data.votes.n_tags, fixed or 0.5)
    clips, logits = np.flatnonzero(fitted.roles.judge != NOBODY), fitted.outcome.held_out
    if not len(clips):  # one group cannot be split, so the training clips must do
        clips = np.arange(len(data.clips))
        each = (fitted.head.logits(torch.from_numpy(rows)) for rows in trainer.embeddings(data.clips, fitted))
        logits = torch.stack([windows.amax(0) for windows in each])
    return choose_thresholds(logits, calibrate(logits, Labels(truth.probabilities, single), clips))


def _metrics(trainer: Trainer, split: Split, fitted: Fitted, tagger: Tagger) -> dict[str, dict[str, Any]]:
    campaign = trainer.campaign
    clips = np.flatnonzero(np.isin(split.side, (TRAIN, TEST)))
    scores = np.empty((len(clips), len(campaign.tags)), np.float32)
    given = np.empty(scores.shape, bool)
    for index, embeddings in enumerate(trainer.embeddings(clips, fitted)):
        trainer.progress("scoring", index, len(clips))
        if tagger.embedder and tagger.detected(len(embeddings)).any():
            (key,) = trainer.keys(clips[index, None])
            found = tagger.sum_up(windows_of(tagger.embedder, trainer.library, key, embeddings))
            scores[index] = [found["scores"][tag] for tag in tagger.tags]
            given[index] = tagger.decide(scores[index])
        else:
            scores[index], given[index] = tagger.judge_clip(embeddings)

    references = {
        "gold": campaign.gold if campaign.scored_gold is None else campaign.scored_gold,
        "consensus": _labels(trainer, gold=campaign.gold),
        "majority": _labels(trainer, method="majority"),
        "mace": _labels(trainer, method="mace"),
    }
    metrics: dict[str, dict[str, Any]] = {}
    for side in (TRAIN, TEST):
        rows = split.side[clips] == side
        predicted = given[rows]
        for name, labels in references.items():
            if result := evaluate(campaign.tags, scores[rows], predicted, labels[clips[rows]], tagger.single):
                metrics.setdefault(str(NAMES[side]), {})[name] = result
    return metrics


def _labels(trainer: Trainer, **options: Any) -> NDArray[np.int8]:
    """A reference from all the votes. The model is finished by now, so they cannot reach it."""
    progress = partial(trainer.progress, "scoring")
    consensus = fit_labels(trainer.campaign.votes, seed=trainer.settings.seed, progress=progress, **options)
    return np.where(np.isnan(consensus.probabilities), UNKNOWN, consensus.labels).astype(np.int8)
