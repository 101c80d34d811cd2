"""Bring audio to one level, so that a recorder's gain changes nothing."""

import numpy as np

from earwitness.audio import Wave

LEVEL = 0.02  # the root mean square of a levelled wave's usual moment
_MOMENT_SECONDS = 0.05
_HEADROOM = 30  # a sound in near silence is levelled by its loudest moment, to this many times LEVEL


def levelled(wave: Wave, rate: int) -> Wave:
    """Scale by the median moment, which a brief sound does not move. Silence becomes zeros."""
    size = max(1, min(round(_MOMENT_SECONDS * rate), len(wave)))
    wave = wave - wave.mean(dtype=np.float64)
    moments = wave[: len(wave) // size * size].reshape(-1, size).std(1)
    level = max(np.median(moments), moments.max() / _HEADROOM, np.ptp(wave) / _HEADROOM**2)
    return np.asarray(wave * (LEVEL / level if level > 1e-12 else 0), np.float32)
