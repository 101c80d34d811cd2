"""The frames that a detector learns from: windows as they are and as elsewhere, and background."""

from typing import NamedTuple

import numpy as np

from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.backbones.frames import Frames
from earwitness_worker.tagging.campaign import Floats, Mask
from earwitness_worker.tagging.clips.frame_cache import USUAL_WINDOWS, Place
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.detection.elsewhere import sources
from earwitness_worker.tagging.detection.hearing import ALTERED, BACKGROUND, hear
from earwitness_worker.tagging.detection.labels import WindowLabels
from earwitness_worker.tagging.fitting.trainers import Trainer
from earwitness_worker.tagging.timing import Timing

_WINDOWS_A_TAG, _MOST_WINDOWS = 30, 6000
_ALTERED_SHARE = 0.5  # of the number that may be chosen
_BACKGROUNDS = 24


class Example(NamedTuple):
    frames: Frames
    exact: Floats  # (frames, tags): the chance that the sound is in the frame; NaN where unknown
    somewhere: Floats  # (tags,): the chance that it is in some frame of `inside`; NaN where `exact` says
    inside: Mask  # (frames,)
    fold: int


def gather(
    trainer: Trainer, data: TrainingSet, backbone: Backbone, labels: WindowLabels, timing: Timing
) -> list[Example]:
    tags = labels.chances.shape[1]
    room = int(np.clip(_WINDOWS_A_TAG * tags, USUAL_WINDOWS, _MOST_WINDOWS))
    rows, keys = labels.choose(room, data.seed), trainer.keys(data.clips)
    own = [Place(keys[labels.clip[row]], int(labels.window[row])) for row in rows]
    altered = [place._replace(kind=ALTERED) for place in own[: round(_ALTERED_SHARE * room)]]
    empty = [place._replace(kind=BACKGROUND) for place in own[: min(_BACKGROUNDS, len(own) // 4)]]
    heard = hear(backbone, trainer.library, own + altered + empty, trainer.progress)

    examples = []
    for number, (row, place) in enumerate(zip(rows, own, strict=True)):
        frames, clip, fold = heard[place], labels.clip[row], int(labels.fold[row])
        exact = timing.share_of(clip, labels.start[row] + backbone.frame_seconds * np.arange(len(frames) + 1))
        somewhere = np.where(timing.timed[clip], np.float32(np.nan), labels.chances[row])
        examples.append(Example(frames, exact, somewhere, np.ones(len(frames), bool), fold))
        if number < len(altered):
            source = sources(len(frames), len(heard[altered[number]]), place.key, place.window)
            moved = np.where(source[:, None] < 0, np.float32(0), exact[source])
            examples.append(Example(heard[altered[number]], moved, somewhere, source >= 0, fold))
        if number < len(empty):
            frames = heard[empty[number]]
            nothing = np.zeros((len(frames), tags), np.float32)
            examples.append(Example(frames, nothing, nothing[0], np.ones(len(frames), bool), fold))
    return examples
