"""A window as it might have sounded elsewhere: another caller, another recorder, another background."""

import zlib

import numpy as np
from scipy import fft

from earwitness.audio import Wave
from earwitness_worker.tagging.campaign import Doubles
from earwitness_worker.tagging.clips.levels import LEVEL, levelled

SPEEDS = (0.9, 0.9375, 0.96, 1.0, 1.05, 1.08, 1.125)  # lengths by these keep the transforms fast
_ADDED_DB = (-8, 6)  # the new background, against the window's own


def speed_of(key: str, window: int) -> float:
    return float(_luck(key, window).choice(SPEEDS))


def elsewhere(wave: Wave, rate: int, key: str, window: int) -> Wave:
    """Alter a levelled wave, always alike for one key and window. Played faster, it starts over at its end."""
    rng = _luck(key, window)
    size = max(1, round(len(wave) / rng.choice(SPEEDS)))
    hertz = np.arange(len(wave) // 2 + 1) * (rate / len(wave))
    response = colour(hertz, rng, slope=rng.normal(0, 0.25), bumps=0.4)
    if rng.random() < 0.25:
        response *= hertz < rng.uniform(0.2, 0.5) * rate  # a lower sample rate
    heard = levelled(np.resize(fft.irfft(fft.rfft(wave) * response.astype(np.float32), size), len(wave)), rate)
    added = background(len(wave), rate, rng) * (LEVEL * 10 ** (rng.uniform(*_ADDED_DB) / 20))
    return levelled(heard + added, rate)


def background(size: int, rate: int, rng: np.random.Generator) -> Wave:
    """Noise of any colour with a deviation of one. It may hum, and it is steady, gusts, throbs or clicks."""
    hertz, time = np.arange(size // 2 + 1) * (rate / size), np.arange(size) / rate
    kind = rng.choice(["steady", "gusts", "throbs", "clicks"], p=[0.2, 0.2, 0.25, 0.35])
    gains = colour(hertz, rng, slope=-rng.uniform(0, 0.5 if kind == "clicks" else 1.5), bumps=rng.uniform(0, 1.2))
    if rng.random() < 0.3:
        gains *= 1 + rng.uniform(2, 10) * (hertz % rng.uniform(15, 120) < 1)
    wave = fft.irfft(fft.rfft(rng.standard_normal(size, np.float32)) * gains.astype(np.float32), size)
    if kind == "gusts":
        wave *= np.exp(np.interp(time, np.linspace(0, time[-1], 8), rng.normal(0, 0.6, 8)))
    elif kind == "throbs":
        wave *= np.exp(rng.uniform(0.3, 1.5) * np.sin(2 * np.pi * rng.uniform(4, 30) * time))
    elif kind == "clicks":
        since = (time + rng.random()) % rng.uniform(0.15, 1.2)
        wave *= np.exp(-since / rng.uniform(0.003, 0.04)) + 0.01
    return np.asarray(wave / (wave.std() + 1e-20), np.float32)


def colour(hertz: Doubles, rng: np.random.Generator, slope: float, bumps: float) -> Doubles:
    """Gains that slope over the logarithm of frequency (-1 is brown), with broad bumps."""
    pitch = np.log(hertz + 50)
    knots = np.linspace(pitch[0], pitch[-1], 12)
    return np.exp(np.interp(pitch, knots, rng.normal(slope * (knots - knots.mean()), bumps)))


def _luck(key: str, window: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(key.encode()), window])
