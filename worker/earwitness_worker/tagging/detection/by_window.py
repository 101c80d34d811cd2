"""Timed labels for a backbone with no frames: each window becomes an example for the classifier."""

from dataclasses import replace

import numpy as np

from earwitness_worker.consensus import NOT_ASKED, Votes
from earwitness_worker.tagging.campaign import Doubles
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.detection.labels import WindowLabels
from earwitness_worker.tagging.detection.learning import event_thresholds
from earwitness_worker.tagging.fitting.head import Head
from earwitness_worker.tagging.fitting.loop import NOBODY
from earwitness_worker.tagging.fitting.objectives import Labels
from earwitness_worker.tagging.fitting.trainers import Fitted, FrozenTrainer, Trainer

_MOST_WINDOWS = 20_000


def fit_windows(
    trainer: Trainer, data: TrainingSet, fitted: Fitted, labels: WindowLabels
) -> tuple[Head, Doubles]:
    """Return a classifier of windows, and its thresholds."""
    rows = np.sort(labels.choose(_MOST_WINDOWS, data.seed))
    clips, chances, fold = labels.clip[rows], labels.chances[rows].astype(np.float64), labels.fold[rows]
    used, firsts = np.unique(clips, return_index=True)
    each = zip(
        trainer.embeddings(data.clips[used], fitted), np.split(labels.window[rows], firsts[1:]), strict=True
    )
    vectors = np.concatenate([embeddings[windows] for embeddings, windows in each])

    numbers = np.arange(len(rows))
    ticks = np.where(np.isnan(chances), NOT_ASKED, chances >= 0.5).astype(np.int8)
    windows = replace(
        data,
        clips=numbers,
        votes=Votes(numbers.astype(np.int32), np.zeros(len(rows), np.int32), ticks, len(rows), 1, False),
        gold=np.full_like(ticks, NOT_ASKED),
        fold=np.unique(fold, return_inverse=True)[1],
        validation=fold < 0,
    )
    settings = replace(trainer.settings, epochs=None, batch_size=None, learning_rate=None)
    linear = FrozenTrainer(
        replace(trainer.campaign, vectors=vectors),
        settings,
        None,
        trainer.library,
        trainer.progress,
        trainer.watch,
    )
    linear.read(numbers)
    found = linear.fit(windows, Labels(chances, single=False))
    judged = found.roles.judge != NOBODY
    if not judged.any():
        return found.head, np.full(chances.shape[1], 0.5)
    return found.head, event_thresholds(found.outcome.held_out, chances[judged])
