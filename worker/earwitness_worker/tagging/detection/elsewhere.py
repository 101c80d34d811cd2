"""A window as it might have sounded elsewhere: another caller, another recorder, another background."""

import zlib

import numpy as np
from scipy import fft

from earwitness.audio import Wave
from earwitness_worker.tagging.campaign import Doubles, Indices
from earwitness_worker.tagging.clips.levels import LEVEL, levelled

VERSION = "v1"  # changes with the waves that this module makes, since their frames are cached
ROOM = 2.5  # a short clip is placed in background that lasts this many times as long
_FULL = 0.925  # of the room: a longer clip is not placed, but fills it
_SPEEDS = (0.9, 0.9375, 0.96, 1.0, 1.05, 1.08, 1.125)
_BESIDE_OWN_DB = (-8, 6)  # the new background, against a full window's own
_BELOW_SOUND_DB = (-20, 0)  # the same, against a short clip


def elsewhere(wave: Wave, rate: int, whole: int, key: str, window: int) -> Wave:
    """Alter a levelled wave, always alike for one key and window. The result has at most `whole` samples."""
    rng, speed, place = luck(key, window)
    room, size = min(whole, round(ROOM * len(wave))), max(1, round(len(wave) / speed))
    hertz = fft.rfftfreq(len(wave), 1 / rate)
    response = colour(hertz, rng, slope=rng.normal(0, 0.25), bumps=0.4)
    if rng.random() < 0.25:
        response *= hertz < rng.uniform(0.2, 0.5) * rate  # a lower sample rate
    heard = levelled(fft.irfft(fft.rfft(wave) * response.astype(np.float32), max(size, 2))[:size], rate)
    if len(wave) > _FULL * room:
        heard, level = np.resize(heard, room), LEVEL * 10 ** (rng.uniform(*_BESIDE_OWN_DB) / 20)
    else:
        level = float(heard.std()) * 10 ** (rng.uniform(*_BELOW_SOUND_DB) / 20)
        heard = np.pad(heard, (round(place * max(room - size, 0)), room))[:room]
    return levelled(heard + background(room, rate, rng) * level, rate)


def sources(own: int, altered: int, key: str, window: int) -> Indices:
    """Return for each altered frame the window's own frame that it holds, or -1 for background alone."""
    _, speed, place = luck(key, window)
    middles = np.arange(altered) + 0.5
    if own > _FULL * altered:
        return (middles * speed % own).astype(np.intp)
    found = np.floor((middles - place * max(altered - own / speed, 0)) * speed).astype(np.intp)
    return np.where((found >= 0) & (found < own), found, -1)


def background(size: int, rate: int, rng: np.random.Generator) -> Wave:
    """Noise of any colour with a deviation of one. It may hum, and it is steady, gusts, throbs or clicks."""
    hertz, time = fft.rfftfreq(size, 1 / rate), np.arange(size) / rate
    kind = rng.choice(["steady", "gusts", "throbs", "clicks"], p=[0.2, 0.2, 0.25, 0.35])
    slope = -rng.uniform(0, 0.5 if kind == "clicks" else 1.5)
    gains = colour(hertz, rng, slope, bumps=rng.uniform(0, 1.2))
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
    return np.asarray(np.exp(np.interp(pitch, knots, rng.normal(slope * (knots - knots.mean()), bumps))))


def luck(key: str, window: int) -> tuple[np.random.Generator, float, float]:
    """Return a window's own generator, its speed, and its place in the room from 0 to 1."""
    rng = np.random.default_rng([zlib.crc32(key.encode()), window])
    return rng, rng.choice(_SPEEDS), rng.random()
