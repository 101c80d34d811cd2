"""A recording's spectrogram as a PNG of fixed size, drawn in bounded memory."""

import math
from collections.abc import Iterable
from itertools import chain

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earwitness.audio import Wave

WIDTH, HEIGHT = 1_000, 256
LEAST_RANGE_DB, MOST_RANGE_DB = 45, 70  # with less, plain noise would look like a storm
_BEND = 16  # the frequency axis is linear below a sixteenth of its top, and logarithmic above
# From night blue to pale yellow. Lightness rises all the way, so hue carries nothing.
_COLOURS = np.array(
    [(12, 16, 32), (32, 48, 104), (112, 72, 140), (214, 104, 92), (250, 184, 80), (255, 250, 214)]
)


def draw(waves: Iterable[Wave], rate: int, duration: float, slowdown: int = 1) -> bytes:
    """Each pixel is the loudest of what it covers, so a short call still shows in a long recording."""
    power = _columns(waves, rate // slowdown, max(1, round(duration * rate)))
    bins = _frequency(np.arange(HEIGHT) / HEIGHT) * (power.shape[1] - 1)
    level = 10 * np.log10(np.maximum.reduceat(power, bins.round().astype(int), axis=1).T[::-1] + 1e-12)
    floor = max(level.max() - MOST_RANGE_DB, np.percentile(level, 10))
    shares = (level - floor) / max(level.max() - floor, LEAST_RANGE_DB)
    return _png((255 * shares.clip(0, 1)).astype(np.uint8))


def ticks(rate: int) -> list[tuple[float, str]]:
    """Return round frequencies, each with its distance from the picture's top as a share of the height."""
    heights = {
        hertz: math.log1p(_BEND * hertz / (rate / 2)) / math.log1p(_BEND)
        for hertz in (factor * 10**power for power in range(1, 6) for factor in (1, 2, 5))
    }
    return [
        (1 - height, f"{hertz // 1000} kHz" if hertz >= 1000 else f"{hertz} Hz")
        for hertz, height in heights.items()
        if 0.08 < height < 0.97
    ]


def _frequency(height: NDArray[np.floating]) -> NDArray[np.floating]:
    """As a share of the highest."""
    return np.expm1(height * math.log1p(_BEND)) / _BEND


def _columns(waves: Iterable[Wave], rate: int, samples: int) -> NDArray[np.float32]:
    # A short span gets a short window, or zooming in would show nothing new.
    size = min(max(2 ** round(math.log2(min(rate / 40, samples / 16))), 64), 2048)
    hop = max(1, min(size // 2, samples // WIDTH))
    frames = samples // hop + 1
    power = np.zeros((min(WIDTH, frames), size // 2 + 1), np.float32)
    window, silence = np.hanning(size).astype(np.float32), np.zeros(size // 2, np.float32)
    pending, done = silence, 0
    for wave in chain(waves, [silence]):
        pending = np.concatenate([pending, wave])
        if len(pending) < size:
            continue
        spectra = np.abs(np.fft.rfft(sliding_window_view(pending, size)[::hop] * window))
        owners = ((done + np.arange(len(spectra))) * len(power) // frames).clip(max=len(power) - 1)
        columns, firsts = np.unique(owners, return_index=True)
        power[columns] = np.maximum(power[columns], np.maximum.reduceat(spectra, firsts) ** 2)
        pending, done = pending[len(spectra) * hop :], done + len(spectra)
    return power


def _png(levels: NDArray[np.uint8]) -> bytes:
    stops = np.linspace(0, 255, len(_COLOURS))
    channels = [np.interp(np.arange(256), stops, channel) for channel in _COLOURS.T]
    palette = np.column_stack([np.full(256, 255), *channels]).astype(np.uint8)  # alpha comes first
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width = levels.shape
    encoder.pix_fmt = "pal8"
    frame = av.VideoFrame.from_ndarray((levels.copy(), palette), format="pal8")
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))
