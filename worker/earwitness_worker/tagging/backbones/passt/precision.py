"""Choose PaSST's arithmetic: the fastest on this device that stays close to fp32 on the loaded weights."""

import hashlib
import logging
import time
from contextlib import suppress

import numpy as np
import torch
from platformdirs import user_cache_path
from torch import Tensor

from earwitness_worker.tagging.backbones.passt.arithmetic import BF16, FP16, FP32, INT8, INT8_BF16, Arithmetic
from earwitness_worker.tagging.backbones.passt.network import RATE, WINDOW_SECONDS, Passt

LEAST_COSINE = 0.999
LEAST_MEAN_COSINE = 0.9996  # the worst real clip errs about 2.5 times as much as the mean probe
LEAST_GAIN = 1.1
_VERSION = 1  # of the check and of the arithmetic; a change sets remembered choices aside

logger = logging.getLogger(__name__)


def candidates(device: torch.device) -> list[Arithmetic]:
    """Return what the hardware does natively. Emulated 16-bit arithmetic is far slower than fp32."""
    if device.type != "cpu":
        return [FP16, BF16] if _has_bf16(device) else [FP16]
    if not (torch.cpu.get_capabilities().get("avx2") and torch.backends.mkldnn.is_available()):
        return []
    return [INT8_BF16, BF16, INT8] if _has_bf16(device) else [INT8]


def training_dtype(device: torch.device) -> torch.dtype | None:
    """Return the type for mixed-precision training, if any. With fp16 the loss must be scaled."""
    if _has_bf16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else None


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def tune(network: Passt, weights_hash: str, device: torch.device) -> None:
    """Switch the network to the best arithmetic.

    The choice is remembered, which spares the next start the check and keeps cached embeddings valid.
    """
    facts = f"{weights_hash} {_hardware(device)} {torch.__version__}"
    memo = (
        user_cache_path("earwitness") / f"precision-v{_VERSION}" / hashlib.sha256(facts.encode()).hexdigest()
    )
    options = {option.name: option for option in [FP32, *candidates(device)]}
    with suppress(OSError, KeyError):
        network.use(options[memo.read_text()])
        return
    with torch.no_grad():
        faster = _faster_than_fp32(network, device)
        if not faster:
            return  # perhaps the machine was busy, so this is not remembered
        _use_first_close(network, faster, device)
    with suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(network.arithmetic.name)


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{device.type} {sorted(torch.cpu.get_capabilities().items())}"


def _faster_than_fp32(network: Passt, device: torch.device) -> list[Arithmetic]:
    """Time one block in each arithmetic, and return those that gain, fastest first."""
    options = candidates(device)
    if not options:
        return []
    waves = probes(WINDOW_SECONDS)[: 1 if device.type == "cpu" else None]
    tokens = network.tokens(waves.to(device))
    blocks = {option: option.convert(network.net.blocks[0]) for option in [FP32, *options]}
    seconds = dict.fromkeys(blocks, float("inf"))
    for _ in range(4):
        for option, block in blocks.items():
            began = time.perf_counter()
            with option.autocast(device):
                block(tokens)[0, 0, 0].item()  # waits for a GPU
            seconds[option] = min(seconds[option], time.perf_counter() - began)
    gaining = [option for option in options if seconds[option] * LEAST_GAIN <= seconds[FP32]]
    return sorted(gaining, key=seconds.__getitem__)


def _use_first_close(network: Passt, options: list[Arithmetic], device: torch.device) -> None:
    # Errors average out over patches, so the hardest case is the shortest that int8 is used on.
    waves = probes(2.0 * (network.stride / 10) ** 2).to(device)
    exact = network(waves)
    for option in options:
        network.use(option)
        cosines = torch.cosine_similarity(network(waves), exact)
        logger.info("PaSST in %s: cosine with fp32 %.5f at least", option.name, cosines.min())
        if cosines.min() >= LEAST_COSINE and cosines.mean() >= LEAST_MEAN_COSINE:
            return
    network.use(FP32)


def probes(seconds: float) -> Tensor:
    """Return generated sounds that differ as recordings do: in level, colour, pitch and rhythm."""
    clock = np.arange(round(seconds * RATE)) / RATE
    hiss = np.random.default_rng(0).normal(size=len(clock))
    rumble = np.fft.irfft(np.fft.rfft(hiss) / (1 + np.fft.rfftfreq(len(clock), 1 / RATE) / 200), len(clock))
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
    return torch.from_numpy(np.stack(sounds)).float()
