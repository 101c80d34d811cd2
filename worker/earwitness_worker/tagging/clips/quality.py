"""What a recorder did to the audio, and a notice where that is unlike the training audio."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earwitness.audio import Wave

_SIZE, _SAMPLES = 256, 48  # of the spectra, and how many a window gives
_CLIFF, _PLATEAU = 10 ** (30 / 10), 8  # a fall by this much, after this many bands, ends the bandwidth
_QUIET_CLIFF = 10 ** (10 / 10)
_NARROWER, _CLIPPED, _FULL_SCALE = 0.75, 0.005, 0.98


class Quality(NamedTuple):
    bandwidth: float = 0.0  # hertz; 0 for silence, or for too little audio to tell
    clipped: float = 0.0  # the share of samples at full scale


def measure(wave: Wave, rate: int) -> Quality:
    """The bandwidth is heard, not read from the file, which may have been resampled since it was recorded."""
    if len(wave) < _SIZE or not np.ptp(wave):
        return Quality()
    moments = sliding_window_view(wave, _SIZE)[:: max(1, len(wave) // _SAMPLES)]
    power = abs(np.fft.rfft(moments * np.blackman(_SIZE))) ** 2
    # A loud, low call ends in a cliff too, but the background between the calls does not.
    background = np.sort(power, axis=0)[: 1 + len(power) // 4].mean(0)
    cliffs = np.flatnonzero(_falls(power.mean(0), _CLIFF) & _falls(background, _QUIET_CLIFF))
    bands = cliffs[-1] + _PLATEAU - 2 if len(cliffs) else _SIZE / 2
    return Quality(float(bands * rate / _SIZE), float((abs(wave) >= _FULL_SCALE).mean()))


def _falls(power: NDArray[np.float64], factor: float) -> NDArray[np.bool_]:
    below = sliding_window_view(power, _PLATEAU).min(1)  # of the bands from this one on
    above = np.maximum.accumulate(power[::-1])[::-1][2 * _PLATEAU :]
    return np.asarray(below[: len(above)] >= factor * above)


def usual(clips: Sequence[Quality]) -> Quality:
    """Return the worst that is still common among training clips."""
    widths = [clip.bandwidth for clip in clips if clip.bandwidth] or [0.0]
    return Quality(
        float(np.quantile(widths, 0.25)), float(np.quantile([clip.clipped for clip in clips] or [0], 0.9))
    )


def notices(windows: Sequence[Quality], training: Quality) -> list[str]:
    found, widths = [], [window.bandwidth for window in windows if window.bandwidth]
    if widths and (width := np.median(widths)) < _NARROWER * training.bandwidth:
        found.append(
            f"This recording has almost no sound above {width / 1000:.1f} kHz, as with a low sample rate, "
            f"and the model learned from sound up to {training.bandwidth / 1000:.1f} kHz. It may miss or "
            "confuse high sounds."
        )
    if (clipped := np.mean([window.clipped for window in windows])) > max(_CLIPPED, 2 * training.clipped):
        found.append(
            f"{clipped:.1%} of this recording's samples are clipped, far more than in the training audio. "
            "Distorted sounds may be missed or confused. Lower the recorder's gain."
        )
    return found
