"""The generated sounds on which an arithmetic is compared with fp32."""

import numpy as np
import torch

from earwitness.audio import Wave
from earwitness_worker.tagging.backbones.backbone import Backbone
from earwitness_worker.tagging.backbones.batching import Maskable

FEWEST_ROUNDED_TOKENS = 200  # with fewer, errors cancel less and there is little time to gain


def probes(backbone: Backbone) -> list[Wave]:
    """Errors average out over tokens, so the hardest case is the shortest clip that is not run in fp32."""
    assert isinstance(backbone.network, Maskable)
    with torch.inference_mode():
        for seconds in range(1, int(backbone.window_seconds) + 1):
            silence = torch.zeros(1, seconds * backbone.rate, device=backbone.device)
            if backbone.network.tokens(silence).shape[1] >= FEWEST_ROUNDED_TOKENS:
                break
    return _sounds(seconds, backbone.rate)


def _sounds(seconds: int, rate: int) -> list[Wave]:
    """They differ as recordings do: in level, colour, pitch and rhythm."""
    clock = np.arange(seconds * rate) / rate
    hiss = np.random.default_rng(0).normal(size=len(clock))
    rumble = np.fft.irfft(np.fft.rfft(hiss) / (1 + np.fft.rfftfreq(len(clock), 1 / rate) / 200), len(clock))
    voice = sum(np.sin(order * (1900 * clock + 40 * np.sin(9 * clock))) / order for order in range(1, 16))
    sounds = [
        0.1 * hiss,  # rain
        rumble * (1.2 + np.sin(70 * clock)),  # an engine
        0.3 * voice * (np.sin(8 * clock) > 0) + 0.02 * rumble,  # calls
        0.5 * hiss * np.exp(-60 * (clock % 0.4)) + 0.01 * rumble,  # knocks
        0.05 * np.sin(19_000 * clock + 150 * np.sin(50 * clock)) * (clock % 0.7 < 0.3)
        + 0.001 * hiss,  # a bird
        (0.3 * voice + 2 * rumble) * (clock < 0.4),  # a bark, then digital silence
    ]
    return [sound.astype(np.float32) for sound in sounds]
