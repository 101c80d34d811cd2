"""What is known of each window of the training clips, and which of them to learn from."""

from typing import NamedTuple

import numpy as np
import torch

from earwitness_worker.tagging.campaign import Doubles, Floats, Indices, Mask
from earwitness_worker.tagging.clips.splits import FOLDS, in_turns, ruled_alone
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.fitting.trainers import Fitted, Trainer
from earwitness_worker.tagging.timing import Timing

_TAGGED_SHARE = 2 / 3  # of the chosen windows, where there are too many
_RIM = 0.1  # of an overlapping window, at each end: a sound that reaches no further in belongs to the next


class WindowLabels(NamedTuple):
    clip: Indices  # in the training set
    window: Indices  # in the clip
    start: Doubles  # seconds, where the clip is timed
    fold: Indices  # -1 for the user's validation clips
    chances: Floats  # (windows, tags): that the sound is in it; NaN where unknown
    ruled: Mask  # its clip has nothing but rulings, such as a check's verdicts

    def choose(self, room: int, seed: int) -> Indices:
        """Every tag gets its turn, and other rows are drawn at random. Any leading part is such a mixture."""
        rng, known = np.random.default_rng(seed), np.flatnonzero(~np.isnan(self.chances).all(1))
        mistaken = (self.chances[known] < 0.5) & self.ruled[known, None]  # too telling to leave to chance
        present = np.hstack([self.chances[known] >= 0.5, mistaken])
        tagged = in_turns(present, rng)[: min(round(_TAGGED_SHARE * room), present.any(1).sum())]
        others = rng.permutation(np.setdiff1d(np.arange(len(known)), tagged))[: room - len(tagged)]
        turn = np.append(np.linspace(0, 1, len(tagged)), np.linspace(0, 1, len(others)))
        return np.asarray(known[np.append(tagged, others)[turn.argsort(kind="stable")]])


def label_windows(
    trainer: Trainer, data: TrainingSet, fitted: Fitted, labels: Doubles, timing: Timing
) -> WindowLabels:
    """A tag with no times is put in the window that the classifier scores highest, and unknown elsewhere."""
    backbone, starts, chances = fitted.embedder, [], []
    assert backbone
    size = backbone.window_seconds
    hop, rim = size / backbone.overlap, size * _RIM * (backbone.overlap > 1)
    for clip, embeddings in enumerate(trainer.embeddings(data.clips, fitted)):
        trainer.progress("choosing windows", clip, len(labels))
        windows = np.arange(len(embeddings))
        best = fitted.head.logits(torch.from_numpy(embeddings)).argmax(0).numpy() if len(windows) > 1 else 0
        own = np.where((windows[:, None] == best) | (labels[clip] < 0.5), labels[clip], np.nan)
        starts.append(np.fmin(windows * hop, np.maximum(timing.seconds[clip] - size, 0)))
        if timing.timed[clip].any():
            inner = rim * (len(windows) > 1)
            own = np.where(
                timing.timed[clip], timing.likeliest(clip, starts[-1] + inner, size - 2 * inner), own
            )
        chances.append(own.astype(np.float32))

    clips = np.repeat(np.arange(len(starts)), [len(own) for own in starts])
    rows, fold = np.arange(len(clips)), data.fold[clips]
    if data.own_validation:
        fold = np.where(data.validation[clips], -1, fold)
    elif not fold.any():  # one recording, whose stretches must hold each other out
        fold = rows * min(FOLDS, len(rows)) // len(rows)
    numbers, ruled = rows - np.searchsorted(clips, clips), ruled_alone(trainer.campaign)[data.clips[clips]]
    return WindowLabels(clips, numbers, np.concatenate(starts), fold, np.concatenate(chances), ruled)
