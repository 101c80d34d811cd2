"""Choose the windows that a detector learns from, and say what is known of each."""

from typing import NamedTuple

import numpy as np
import torch

from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.backbones.frames import Frames
from earwitness_worker.tagging.campaign import Doubles, Floats, Indices, Mask
from earwitness_worker.tagging.clips.frame_cache import USUAL_WINDOWS, Place
from earwitness_worker.tagging.clips.splits import FOLDS, in_turns
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.detection.elsewhere import sources
from earwitness_worker.tagging.detection.hearing import ALTERED, BACKGROUND, hear
from earwitness_worker.tagging.fitting.trainers import Fitted, Trainer
from earwitness_worker.tagging.timing import Timing

_WINDOWS_A_TAG, _MOST_WINDOWS = 30, 6000
_TAGGED_SHARE = 2 / 3  # of the chosen windows, where there are too many
_ALTERED_SHARE = 0.5  # of the number that may be chosen
_BACKGROUNDS = 24


class Example(NamedTuple):
    frames: Frames
    exact: Floats  # (frames, tags): the chance that the sound is in the frame; NaN where unknown
    somewhere: Floats  # (tags,): the chance that it is in some frame of `inside`; NaN where `exact` says
    inside: Mask  # (frames,)
    fold: int


def gather(
    trainer: Trainer, data: TrainingSet, fitted: Fitted, counts: Indices, chances: Floats, timing: Timing
) -> list[Example]:
    """`counts` and `chances` are from `window_labels`."""
    backbone = fitted.embedder
    assert backbone
    clips, windows = (
        np.repeat(np.arange(len(counts)), counts),
        np.concatenate([np.arange(count) for count in counts]),
    )
    room = int(np.clip(_WINDOWS_A_TAG * chances.shape[1], USUAL_WINDOWS, _MOST_WINDOWS))
    rows, keys = _choose(chances, room, data.seed), trainer.keys(data.clips)
    own = [Place(keys[clips[row]], int(windows[row])) for row in rows]
    altered = [place._replace(kind=ALTERED) for place in own[: round(_ALTERED_SHARE * room)]]
    empty = [place._replace(kind=BACKGROUND) for place in own[: min(_BACKGROUNDS, len(own) // 4)]]
    heard = hear(backbone, trainer.library, own + altered + empty, trainer.progress)

    folds = data.fold[clips]
    if data.own_validation:
        folds = np.where(data.validation[clips], -1, folds)
    elif not folds.any():  # one recording, whose stretches must hold each other out
        folds = np.arange(len(folds)) * FOLDS // len(folds)
    examples = []
    for number, (clip, row, place) in enumerate(zip(clips[rows], rows, own, strict=True)):
        frames, fold = heard[place], int(folds[row])
        start = _starts(backbone, timing.seconds[clip], counts[clip])[place.window]
        exact = timing.share_of(clip, start + backbone.frame_seconds * np.arange(len(frames) + 1))
        somewhere = np.where(timing.timed[clip], np.float32(np.nan), chances[row])
        examples.append(Example(frames, exact, somewhere, np.ones(len(frames), bool), fold))
        if number < len(altered):
            source = sources(len(frames), len(heard[altered[number]]), place.key, place.window)
            moved = np.where(source[:, None] < 0, np.float32(0), exact[source])
            examples.append(Example(heard[altered[number]], moved, somewhere, source >= 0, fold))
        if number < len(empty):
            frames, nothing = heard[empty[number]], np.zeros(chances.shape[1], np.float32)
            exact = np.broadcast_to(nothing, (len(frames), len(nothing)))
            examples.append(Example(frames, exact, nothing, np.ones(len(frames), bool), fold))
    return examples


def window_labels(
    trainer: Trainer, data: TrainingSet, fitted: Fitted, labels: Doubles, timing: Timing
) -> tuple[Indices, Floats]:
    """Return each clip's count of windows, and the (windows, tags) chances that they hold the sounds.

    A tag with no times is put in the window that the classifier scores highest, and is unknown in the others.
    """
    backbone = fitted.embedder
    assert backbone
    chances = []
    for clip, embeddings in enumerate(trainer.embeddings(data.clips, fitted)):
        trainer.progress("choosing windows", clip, len(labels))
        best = fitted.head.logits(torch.from_numpy(embeddings)).argmax(0).numpy()
        own = np.where(
            (np.arange(len(embeddings))[:, None] == best) | (labels[clip] < 0.5), labels[clip], np.nan
        )
        if timing.timed[clip].any():
            starts = _starts(backbone, timing.seconds[clip], len(embeddings))
            own = np.where(timing.timed[clip], timing.likeliest(clip, starts, backbone.window_seconds), own)
        chances.append(own.astype(np.float32))
    return np.array([len(own) for own in chances]), np.concatenate(chances)


def _starts(backbone: Backbone, seconds: float, count: int) -> Doubles:
    last = max(seconds - backbone.window_seconds, 0)
    return np.fmin(np.arange(count) * backbone.window_seconds, last)


def _choose(chances: Floats, room: int, seed: int) -> Indices:
    """Every tag gets its turn, and the others are drawn at random. Any leading part is such a mixture."""
    rng, known = np.random.default_rng(seed), np.flatnonzero(~np.isnan(chances).all(1))
    present = chances[known] >= 0.5
    tagged = in_turns(present, rng)[: min(round(_TAGGED_SHARE * room), present.any(1).sum())]
    others = rng.permutation(np.setdiff1d(np.arange(len(known)), tagged))[: room - len(tagged)]
    turn = np.append(np.linspace(0, 1, len(tagged)), np.linspace(0, 1, len(others)))
    return np.asarray(known[np.append(tagged, others)[turn.argsort(kind="stable")]])
