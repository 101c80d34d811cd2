"""A synthetic evening garden. Each sound differs a little every time that it is made."""

import io
from collections.abc import Callable, Iterable

import numpy as np
import soundfile
from numpy.random import Generator
from numpy.typing import NDArray

Wave = NDArray[np.float64]
RATE = 32_000
SECONDS = 2
_TIME = np.arange(SECONDS * RATE) / RATE


def _tone(hertz: Wave) -> Wave:
    return np.sin(2 * np.pi * np.cumsum(hertz) / RATE)


def _swell(start: float, length: float) -> Wave:
    return np.sin(np.pi * np.clip((_TIME - start) / length, 0, 1)) ** 2


def _ring(start: float, decay: float) -> Wave:
    since = np.maximum(_TIME - start, 0)
    return np.asarray(np.exp(-since / decay) * (1 - np.exp(-since / 0.003)))


def _birdsong(rng: Generator) -> Wave:
    wave, pitch, first = np.zeros_like(_TIME), rng.uniform(2400, 3200), rng.uniform(0.05, 0.7)
    for start in first + 0.17 * np.arange(rng.integers(4, 7)):
        glide = rng.uniform(-6000, 6000) * np.clip(_TIME - start, 0, 0.12)
        wave += _swell(start, 0.12) * _tone(pitch + glide + 90 * np.sin(2 * np.pi * 45 * _TIME))
    return wave


def _wind_chime(rng: Generator) -> Wave:
    wave = np.zeros_like(_TIME)
    for start in rng.uniform(0, 1.2, 3):
        pitch = rng.choice([784, 880, 1047, 1175, 1319])  # a pentatonic scale
        for overtone, level, decay in ((1, 1, 0.6), (2.76, 0.3, 0.25), (5.4, 0.08, 0.1)):  # of a free bar
            wave += level * _ring(start, decay) * np.sin(2 * np.pi * pitch * overtone * _TIME)
    return wave


def _owl(rng: Generator) -> Wave:
    pitch, start = rng.uniform(340, 430), rng.uniform(0.05, 0.6)
    hoots = _swell(start, 0.3) + _swell(start + 0.45, 0.8)
    hertz = pitch * (0.93 + 0.07 * hoots)
    return hoots * (_tone(hertz) + 0.08 * _tone(2 * hertz))


def _cricket(rng: Generator) -> Wave:
    pulses = np.maximum(np.sin(2 * np.pi * rng.uniform(26, 34) * _TIME), 0) ** 2
    chirps = np.sum([_swell(start, 0.2) for start in np.arange(rng.uniform(0, 0.3), SECONDS, 0.42)], 0)
    return np.asarray(pulses * chirps * np.sin(2 * np.pi * rng.uniform(4600, 5200) * _TIME))


def _frog(rng: Generator) -> Wave:
    pitch, start = rng.uniform(95, 125), rng.uniform(0.05, 0.9)
    throat = sum(np.exp(-(((n - 6) / 4) ** 2)) * np.sin(2 * np.pi * n * pitch * _TIME) for n in range(1, 15))
    rattle = (1 + np.sin(2 * np.pi * rng.uniform(22, 30) * _TIME)) ** 2
    return np.asarray((_swell(start, 0.3) + _swell(start + 0.45, 0.35)) * rattle * throat)


SOUNDS: dict[str, Callable[[Generator], Wave]] = {
    "birdsong": _birdsong,
    "wind chime": _wind_chime,
    "owl": _owl,
    "cricket": _cricket,
    "frog": _frog,
}


def record(tags: Iterable[str], rng: Generator) -> bytes:
    """Return a WAV file of these sounds over a faint breeze."""
    hertz = np.fft.rfftfreq(len(_TIME), 1 / RATE)
    breeze = np.fft.irfft(np.fft.rfft(rng.normal(size=len(_TIME))) / (1 + hertz / 250))
    wave = breeze / breeze.std() * rng.uniform(0.003, 0.008)
    for tag in tags:
        sound = SOUNDS[tag](rng)
        wave += sound / np.abs(sound).max() * rng.uniform(0.08, 0.18)
    fade = np.minimum(1, np.minimum(_TIME, SECONDS - _TIME) / 0.05)
    soundfile.write(file := io.BytesIO(), wave * fade, RATE, "PCM_16", format="WAV")
    return file.getvalue()
