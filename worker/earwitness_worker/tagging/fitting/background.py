"""Tell plain background from a campaign's sounds. A classifier that never heard any would give it tags."""

import hashlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from earwitness.audio import Wave
from earwitness_worker.tagging.campaign import Doubles, Floats, Mask
from earwitness_worker.tagging.clips.embeddings import first_waves
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.fitting.calibration import minimise
from earwitness_worker.tagging.fitting.features import PcaFeatures
from earwitness_worker.tagging.fitting.head import Head
from earwitness_worker.tagging.fitting.trainers import Fitted, FrozenTrainer, Trainer

_SHORTEST_WINDOW_SECONDS = 2.0
_SOUNDS, _MEASURED = 512, 32  # tagged clips to learn from, and those of them whose length and level are taken
_NOISES = 24
_BELOW_DB = (10, 45)  # how far they lie below the campaign's quiet clips
_QUIET_SHARE = 0.1
_PRIOR_DEVIATION = 6.0  # the prior deviation of a logit
_MOST_LOST = 0.01  # of the tagged clips, the share that may pass for background


def prepare_scanning(
    trainer: Trainer, data: TrainingSet, labels: Mask, fitted: Fitted
) -> tuple[float | None, Head | None]:
    """Return the window for long recordings, and a layer whose one logit is positive for background.

    The window is as long as the training clips, since a longer one would dilute a sound.
    """
    backbone = fitted.embedder
    if backbone is None:
        return None, None
    labels = labels & ~(data.validation & data.own_validation)[:, None]
    order = np.random.default_rng(data.seed).permutation(len(labels))
    # Every tag's first clip comes before any tag's second, and clips without a tag come last.
    turn = np.where(labels[order], labels[order].cumsum(0), len(labels) + 1).min(1)
    sample = order[turn.argsort(kind="stable")][: min(labels.any(1).sum(), _SOUNDS) or _MEASURED]

    keys = trainer.keys(data.clips[sample[:_MEASURED]])
    clips = [first_waves(backbone, key, trainer.library, 1)[0] for key in keys]
    longest = round(max(map(len, clips)) / backbone.rate * backbone.slowdown, 1)
    seconds = min(max(longest, _SHORTEST_WINDOW_SECONDS) / backbone.slowdown, backbone.window_seconds)
    if not labels.any():
        return seconds, None

    sounds: list[Floats] = []
    for clip, windows in zip(sample, trainer.embeddings(data.clips[sample], fitted), strict=True):
        trainer.progress("background", len(sounds), len(sample))
        logits = fitted.head.logits(torch.from_numpy(windows)).numpy()
        sounds.append(windows[logits[:, labels[clip]].max(1).argmax()])
    waves = noises(clips, backbone.rate // backbone.slowdown, seconds * backbone.slowdown)
    frozen = isinstance(trainer, FrozenTrainer)
    backgrounds = _cached(trainer, waves, keys[0]) if frozen else backbone.embed(waves)
    return seconds, fit_detector(np.stack(sounds), backgrounds, data.seed)


def noises(clips: Sequence[Wave], rate: int, seconds: float) -> list[Wave]:
    """Return silence, and steady noises that are fainter than these tagged clips.

    Every other one has the colour of a clip's quiet moments, and so its recorder's hum and bandwidth.
    """
    rng, size, frame = np.random.default_rng(0), round(seconds * rate), rate // 10
    hertz = np.fft.rfftfreq(size, 1 / rate).astype(np.float64)
    frames = [np.resize(clip, (max(len(clip) // frame, 1), frame)).astype(np.float64) for clip in clips]
    quiet = np.quantile([each.std(1).max() for each in frames], _QUIET_SHARE)
    waves = [np.zeros(size)]
    for index, below in enumerate(rng.permutation(np.linspace(*_BELOW_DB, _NOISES))):
        own = _floor(frames[index // 2 % len(frames)], rate, hertz)
        colour = own if index % 2 and own.any() else _any_colour(hertz, rng)
        wave = np.fft.irfft(np.fft.rfft(rng.normal(size=size)) * colour, size)
        waves.append(wave * (quiet * 10 ** (-below / 20) / wave.std()))
    return [wave.astype(np.float32) for wave in waves]


def _cached(trainer: Trainer, waves: list[Wave], key: str) -> Floats:
    """A library keeps embeddings only beside audio, so these go beside one of the clips that shaped them."""
    assert trainer.backbone
    fingerprint = f"{trainer.backbone.fingerprint}:{hashlib.sha256(np.stack(waves).data).hexdigest()[:16]}"
    if not (found := trainer.library.cached(fingerprint, [key])):
        found = {key: trainer.backbone.embed(waves)}
        trainer.library.cache(fingerprint, found)
    return found[key]


def fit_detector(sounds: Floats, backgrounds: Floats, seed: int) -> Head:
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


def _any_colour(hertz: Doubles, rng: np.random.Generator) -> Doubles:
    """A slope between white and brown, with broad bumps."""
    pitch = np.log(hertz + 20)
    knots = np.linspace(pitch[0], pitch[-1], 10)
    gains = rng.normal(-rng.random() * knots, 0.7 * rng.random())
    return np.exp(np.interp(pitch, knots, gains))
