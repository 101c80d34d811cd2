"""Choose a backbone's arithmetic: the first that the hardware has, and that stays close to fp32."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, cast

import torch
from platformdirs import user_cache_path
from torch import Tensor, nn

from earwitness.audio import Wave
from earwitness_worker.tagging.backbones.backbone import ROUNDING, Backbone
from earwitness_worker.tagging.backbones.batching import Embed, Maskable
from earwitness_worker.tagging.backbones.frames import Framed, GpuFramer, Heard
from earwitness_worker.tagging.backbones.probes import probes

if TYPE_CHECKING:
    from earwitness_worker.tagging.backbones.engine.embedder import Embedder

LEAST_COSINE = 0.999
LEAST_MEAN_COSINE = 0.9996  # the worst real clip errs about 2.5 times as much as the mean probe
MOST_REMEMBERED = 1000
_HALVES = {"fp16": torch.float16, "bf16": torch.bfloat16}

logger = logging.getLogger(__name__)


def candidates(device: torch.device) -> list[str]:
    """Return what the hardware does faster than fp32, best first."""
    if device.type != "cpu":
        return ["fp16", "bf16"] if _has_bf16(device) else ["fp16"]
    if _has_bf16(device):
        return ["int8-bf16", "bf16"]
    features = torch.cpu.get_capabilities()
    return ["int8"] if features.get("avx2") or features.get("dot") else []


def training_dtype(device: torch.device) -> torch.dtype | None:
    """Return the type for mixed-precision training, if any. With fp16 the loss must be scaled."""
    if _has_bf16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else None


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def tune(backbone: Backbone, exact: bool) -> Backbone:
    """Have a backbone whose weights are final run as fast as it can, and return it."""
    if isinstance(backbone.network, Maskable):
        names = ["fp32", *([] if exact else candidates(backbone.device))]
        options = {name: embedder(backbone, name) for name in names}
        chosen = _choose(backbone, options) if len(options) > 1 else "fp32"
        backbone.run_in(chosen, options[chosen])
        if isinstance(backbone.network, Framed):
            backbone.framer = _framer(backbone, backbone.network, options[chosen])
    return backbone


def _framer(backbone: Backbone, network: Framed, embed: Embed) -> Callable[[Sequence[Wave]], list[Heard]]:
    if backbone.device.type == "cpu":
        return cast("Embedder", embed).hear  # one compiled graph serves both, with the same numbers
    window = round(backbone.window_seconds * backbone.rate)
    framer = GpuFramer(network, _HALVES.get(backbone.precision), backbone.dimension, window)
    return partial(framer.hear, backbone.device, backbone.batch_windows * window)


def embedder(backbone: Backbone, precision: str) -> Embed:
    network = backbone.network
    assert network is not None and isinstance(network, Maskable)
    if backbone.device.type != "cpu":
        return backbone.batched(Halved(network, _HALVES[precision]) if precision in _HALVES else network)
    from earwitness_worker.tagging.backbones.engine.embedder import Embedder  # a GPU worker does without

    assert isinstance(network, Framed)
    return Embedder(network, precision)


class Halved(nn.Module):
    """Runs a network's encoder in 16 bits. The tokens between its blocks stay in fp32."""

    def __init__(self, network: Maskable, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self.dtype, self.tokens = network, dtype, network.tokens

    def forward(self, waves: Tensor) -> Tensor:
        return self.encode(self.tokens(waves))

    def encode(self, tokens: Tensor, real: Tensor | None = None) -> Tensor:
        with torch.autocast(tokens.device.type, self.dtype):
            return self.network.encode(tokens, real)


def _choose(backbone: Backbone, options: dict[str, Embed]) -> str:
    """The choice is remembered, which spares the next start the check."""
    facts = f"{backbone.fingerprint} {ROUNDING} {_platform(backbone.device)}"
    memo = user_cache_path("earwitness") / "precision" / hashlib.sha256(facts.encode()).hexdigest()
    with suppress(OSError, ValueError):
        if (remembered := memo.read_text()) in options:  # a file that a crash cut short names none
            return remembered
    chosen = _first_close(backbone, options)
    with suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(chosen)
        for old in sorted(memo.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-MOST_REMEMBERED]:
            old.unlink()
    return chosen


def _platform(device: torch.device) -> str:
    if device.type == "cpu":
        engine = version("openvino" if _has_bf16(device) else "onnxruntime")
        return f"{sorted(torch.cpu.get_capabilities().items())} {torch.__version__} {engine}"
    return f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else device} {torch.__version__}"


def _first_close(backbone: Backbone, options: dict[str, Embed]) -> str:
    waves = probes(backbone)
    exact = torch.from_numpy(backbone.embed(waves))
    for name in candidates(backbone.device):
        cosines = torch.cosine_similarity(torch.from_numpy(options[name](waves)), exact)
        logger.info("%s in %s: cosine with fp32 %.5f at least", backbone.name, name, cosines.min())
        if cosines.min() >= LEAST_COSINE and cosines.mean() >= LEAST_MEAN_COSINE:
            return name
    return "fp32"
