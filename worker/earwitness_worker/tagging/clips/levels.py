"""Bring audio to one level, so that a recorder's gain changes nothing."""

import numpy as np

from earwitness.audio import Wave

LEVEL = 0.02  # the root mean square of a levelled wave's usual moment
_LOUDEST = 0.1  # or else that of its loudest moment
_MOMENT_SECONDS = 0.05
_HEADROOM = 30  # a sound in near silence is levelled by its loudest moment, to this many times LEVEL


def levelled(wave: Wave, rate: int, by_loudest: bool = False) -> Wave:
    """Scale by the median moment, which a brief sound does not move. Silence becomes zeros.

    `by_loudest` suits a classifier of whole windows: a sound gets one level, however long it lasts.
    """
    size = max(1, min(round(_MOMENT_SECONDS * rate), len(wave)))
    wave = wave - wave.mean(dtype=np.float64)
    moments = wave[: len(wave) // size * size].reshape(-1, size).std(1)
    usual = moments.max() * LEVEL / _LOUDEST if by_loudest else np.median(moments)
    level = max(usual, moments.max() / _HEADROOM, np.ptp(wave) / _HEADROOM**2)
    return (wave * (LEVEL / level if level > 1e-12 else 0)).astype(np.float32)
