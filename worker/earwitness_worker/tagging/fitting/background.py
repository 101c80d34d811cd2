"""Tell plain background from a campaign's sounds. A classifier that never heard any would give it tags."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from earwitness.audio import Wave
from earwitness_worker.tagging.campaign import Doubles, Floats, Mask
from earwitness_worker.tagging.clips.embeddings import first_excerpt
from earwitness_worker.tagging.clips.levels import levelled
from earwitness_worker.tagging.clips.quality import Quality, usual
from earwitness_worker.tagging.clips.splits import in_turns, ruled_alone
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.detection.elsewhere import ROOM, colour
from earwitness_worker.tagging.fitting.calibration import minimise
from earwitness_worker.tagging.fitting.features import PcaFeatures
from earwitness_worker.tagging.fitting.head import Head
from earwitness_worker.tagging.fitting.trainers import Fitted, FrozenTrainer, Trainer

_SHORTEST_WINDOW_SECONDS = 2.0
_SOUNDS, _MEASURED = (
    512,
    32,
)  # tagged clips to learn from, and those of them whose length and colour are taken
_NOISES = 24
_BELOW_DB = (10, 45)  # how far they lie below the campaign's quiet clips
_QUIET_SHARE = 0.1
_STEADY = 0.25  # a clip is, if its median moment reaches this share of its loudest
_PRIOR_DEVIATION = 6.0  # the prior deviation of a logit
_MOST_LOST = 0.01  # of the tagged clips, the share that may pass for background


class Scanning(NamedTuple):
    window_seconds: float | None = None  # for long recordings
    background: Head | None = None  # its one logit is positive for background
    quality: Quality | None = None  # of the training audio


def prepare_scanning(
    trainer: Trainer, data: TrainingSet, labels: Mask, fitted: Fitted, timed: bool
) -> Scanning:
    """The window is as long as the training clips, since a longer one would dilute a sound.

    With frames, it is as long as the background that those clips were placed in. Where every tag is `timed`,
    the labels have shown what background is.
    """
    backbone = fitted.embedder
    if backbone is None:
        return Scanning()
    unusual = ruled_alone(trainer.campaign)[data.clips]  # a verdict's segment is as long as its event
    labels = labels & ~(unusual | data.validation & data.own_validation)[:, None]
    sample = in_turns(labels, np.random.default_rng(data.seed))[
        : min(labels.any(1).sum(), _SOUNDS) or _MEASURED
    ]

    keys = trainer.keys(data.clips[sample[:_MEASURED]])
    firsts = [first_excerpt(backbone, key, trainer.library) for key in keys]
    clips, quality = (
        [first.wave for first in firsts],
        usual([first.quality for first in firsts if first.quality]),
    )
    longest = round(max(map(len, clips)) / backbone.own_rate * (ROOM if backbone.has_frames else 1), 1)
    seconds = min(max(longest, _SHORTEST_WINDOW_SECONDS) / backbone.slowdown, backbone.window_seconds)
    if timed or not labels.any():
        return Scanning(seconds, None, quality)

    sounds: list[Floats] = []
    for clip, windows in zip(sample, trainer.embeddings(data.clips[sample], fitted), strict=True):
        trainer.progress("background", len(sounds), len(sample))
        logits = fitted.head.logits(torch.from_numpy(windows)).numpy()
        sounds.append(windows[logits[:, labels[clip]].max(1).argmax()])
    waves = noises(clips, backbone.own_rate, seconds * backbone.slowdown, backbone.levelled)
    frozen = isinstance(trainer, FrozenTrainer)
    backgrounds = _cached(trainer, waves, keys[0]) if frozen else backbone.embed(waves)
    return Scanning(seconds, fit_background(np.stack(sounds), backgrounds, data.seed), quality)


def noises(clips: Sequence[Wave], rate: int, seconds: float, even: bool) -> list[Wave]:
    """Return silence, and steady noises that are fainter than these tagged clips.

    Every other one has the colour of a clip's quiet moments, and so its recorder's hum and bandwidth.
    With `even` they are levelled as the clips were. A steady clip then lends no colour, which is its sound.
    """
    rng, size, frame = np.random.default_rng(0), round(seconds * rate), rate // 10
    hertz = np.fft.rfftfreq(size, 1 / rate).astype(np.float64)
    frames = [np.resize(clip, (max(len(clip) // frame, 1), frame)).astype(np.float64) for clip in clips]
    quiet = np.quantile([each.std(1).max() for each in frames], _QUIET_SHARE)
    waves = [np.zeros(size)]
    for index, below in enumerate(rng.permutation(np.linspace(*_BELOW_DB, _NOISES))):
        own = _floor(frames[index // 2 % len(frames)], rate, hertz)
        levels = frames[index // 2 % len(frames)].std(1)
        lends = index % 2 and own.any() and not (even and np.median(levels) > _STEADY * levels.max())
        gains = own if lends else colour(hertz, rng, -rng.random(), 0.7 * rng.random())
        wave = np.fft.irfft(np.fft.rfft(rng.normal(size=size)) * gains, size)
        waves.append(wave * (quiet * 10 ** (-below / 20) / wave.std()))
    singles = [wave.astype(np.float32) for wave in waves]
    return [levelled(wave, rate) for wave in singles] if even else singles


def _cached(trainer: Trainer, waves: list[Wave], key: str) -> Floats:
    """A library keeps embeddings only beside audio, so these go beside one of the clips that shaped them."""
    assert trainer.backbone
    fingerprint = f"{trainer.backbone.fingerprint}:{hashlib.sha256(np.stack(waves).data).hexdigest()[:16]}"
    if not (found := trainer.library.cached(fingerprint, [key])):
        found = {key: trainer.backbone.embed(waves)}
        trainer.library.cache(fingerprint, found)
    return found[key]


def fit_background(sounds: Floats, backgrounds: Floats, seed: int) -> Head:
    """Logistic regression in which the two kinds weigh the same."""
    features = PcaFeatures([row[None] for row in np.concatenate([sounds, backgrounds])], seed)
    sound, background = features.rows.double().split([len(sounds), len(backgrounds)])

    def loss(values: Tensor) -> Tensor:
        weight, bias = values[:-1], values[-1]
        misfit = softplus(sound @ weight + bias).mean() + softplus(-background @ weight - bias).mean()
        return misfit * len(features.rows) / 2 + (weight / _PRIOR_DEVIATION).square().sum() / 2

    values = minimise(loss, np.zeros(sound.shape[1] + 1))
    # Where tagged clips do sound like background, the tags win.
    bias = values[-1].minimum(-(sound @ values[:-1]).quantile(1 - _MOST_LOST) - 1)
    return features.head(values[:-1, None].float(), bias[None].float())


def _floor(frames: Doubles, rate: int, hertz: Doubles) -> Doubles:
    sounding = frames[frames.std(1) > 0]  # clips are often padded with digital silence
    if not len(sounding):
        return np.zeros(len(hertz))
    spectra = np.abs(np.fft.rfft((sounding - sounding.mean()) * np.hanning(frames.shape[1])))
    bands = np.fft.rfftfreq(frames.shape[1], 1 / rate)
    return np.asarray(np.interp(hertz, bands, np.quantile(spectra, 0.25, axis=0)))
