"""Give a tagger a detector, where its backbone has frames."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logit

from earwitness_worker.tagging.campaign import Doubles
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.detection.detector import Detector
from earwitness_worker.tagging.detection.examples import gather, window_labels
from earwitness_worker.tagging.detection.learning import fit_detector
from earwitness_worker.tagging.fitting.trainers import Fitted, Trainer
from earwitness_worker.tagging.timing import Timing


class Detecting(NamedTuple):
    thresholds: Doubles
    detector: Detector | None = None
    clip_windows: int = 1


def train_detector(
    trainer: Trainer, data: TrainingSet, fitted: Fitted, labels: Doubles, thresholds: Doubles
) -> Detecting:
    """A timed tag gets the detector's threshold. The others keep theirs, and its scores are moved to fit."""
    if not (fitted.embedder and fitted.embedder.has_frames):
        return Detecting(thresholds)
    timing = Timing.none(*labels.shape)
    if trainer.campaign.timing:
        timing = trainer.campaign.timing(data.clips, data.gold if trainer.settings.use_gold else None)
    counts, chances = window_labels(trainer, data, fitted, labels, timing)
    examples = gather(trainer, data, fitted, counts, chances, timing)

    known = ~np.isnan(labels)
    timed = timing.timed.any(0) & (2 * (counts @ timing.timed) >= counts @ known)
    # One long recording may have a tag throughout its answers, and still show where the sound is not.
    heard = np.bincount(timing.events.tag, timing.chance >= 0.5, len(timed)) > 0
    detector, own = fit_detector(examples, timed, data.one_sided() & ~heard, data.seed, trainer.progress)
    if trainer.settings.threshold is None:
        thresholds = np.where(timed, own, thresholds)
        detector = detector._replace(shift=torch.from_numpy(logit(thresholds) - logit(own)))
    return Detecting(thresholds, detector, int(counts.max()))
