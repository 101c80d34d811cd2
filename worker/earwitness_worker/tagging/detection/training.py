"""Teach a tagger to find events: from frames where its backbone has them, and else from windows."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logit

from earwitness_worker.tagging.campaign import Doubles, Mask
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.detection.by_window import fit_windows
from earwitness_worker.tagging.detection.detector import Detector
from earwitness_worker.tagging.detection.examples import gather
from earwitness_worker.tagging.detection.labels import label_windows
from earwitness_worker.tagging.detection.learning import fit_detector
from earwitness_worker.tagging.fitting.head import Head
from earwitness_worker.tagging.fitting.trainers import Fitted, Trainer
from earwitness_worker.tagging.timing import Timing

_USUAL_SHARE = 0.9


class Detecting(NamedTuple):
    head: Head
    thresholds: Doubles
    timed: Mask  # the tags that were learned mostly from timed labels
    unlearned: Mask
    detector: Detector | None = None
    clip_windows: int = 1


def train_detector(
    trainer: Trainer, data: TrainingSet, fitted: Fitted, labels: Doubles, thresholds: Doubles
) -> Detecting:
    """A timed tag gets the detector's threshold. The others keep theirs, and its scores are moved to fit."""
    backbone, timing, free = fitted.embedder, Timing.none(*labels.shape), trainer.settings.threshold is None
    found = Detecting(fitted.head, thresholds, np.zeros(len(thresholds), bool), data.one_sided())
    if backbone and trainer.campaign.timing:
        timing = trainer.campaign.timing(data.clips, data.gold if trainer.settings.use_gold else None)
    if not backbone or not (backbone.has_frames or (timing.timed.any() and not data.votes.single)):
        return found

    windows = label_windows(trainer, data, fitted, labels, timing)
    # Verdicts are brief and have no times, and however many there are, they must not outvote the marks.
    counts = np.bincount(windows.clip[~windows.ruled], minlength=len(labels))
    timed = timing.timed.any(0) & (2 * (counts @ timing.timed) >= counts @ ~np.isnan(labels))
    # Every long recording may have a tag, and still show where the sound is not.
    marked = np.bincount(timing.events.tag, timing.chance >= 0.5, len(timed)) > 0
    found = found._replace(timed=timed, unlearned=found.unlearned & ~(marked & timed))
    if not backbone.has_frames:
        if not timed.any() or counts.max() == 1:  # where clips are windows, their tags have said it all
            return found._replace(timed=np.zeros_like(timed), unlearned=data.one_sided())
        head, own = fit_windows(trainer, data, fitted, windows)
        return found._replace(head=head, thresholds=own if free else thresholds)

    examples = gather(trainer, data, backbone, windows, timing)
    detector, own = fit_detector(examples, timed, found.unlearned, data.seed, trainer.progress)
    if free:
        thresholds = np.where(timed, own, thresholds)
        detector = detector._replace(shift=torch.from_numpy(logit(thresholds) - logit(own)))
    # The classifier of clips is trusted on lengths that it has often met, not on that of one odd recording.
    tagged = (~np.isnan(labels) & ~timing.timed)[:, ~timed].any(1) & (counts > 0)
    usual = np.quantile(counts[tagged], _USUAL_SHARE, method="lower") if tagged.any() else 1
    return found._replace(thresholds=thresholds, detector=detector, clip_windows=int(usual))
