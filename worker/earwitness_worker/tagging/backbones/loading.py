"""Choose a device, and load each backbone once in a process."""

import copy
import threading
from dataclasses import replace

import torch

from earwitness.errors import InvalidInput, Unavailable
from earwitness_worker.tagging.backbones.backbone import Backbone, hash_weights
from earwitness_worker.tagging.backbones.mel_cnn import load_mel_cnn
from earwitness_worker.tagging.backbones import passt, passt_weights
from earwitness_worker.tagging.backbones.whisper import load_whisper
from earwitness_worker.tagging.runtime import Runtime

_loaded: dict[tuple[object, ...], Backbone] = {}
_locks = {
    name: threading.Lock() for name in ("passt", "whisper", "mel-cnn")
}  # a download blocks only its own


def resolve_device(runtime: Runtime) -> torch.device:
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if runtime.device == "auto":
        return torch.device(next(kind for kind, count in counts.items() if count))
    kind, _, index = runtime.device.partition(":")
    if (index or "0") not in map(str, range(counts.get(kind, 0))):
        raise Unavailable(
            f"This machine has no device {runtime.device!r}. Set EARWITNESS_DEVICE to auto or cpu."
        )
    return torch.device(runtime.device)


def load_backbone(
    name: str, runtime: Runtime, variant: str | None = None, precision: str = "auto"
) -> Backbone:
    """Return a backbone that stays loaded and that threads may share."""
    if name not in _locks:
        raise InvalidInput(f"Unknown backbone {name!r}. Use one of: {', '.join(_locks)}.")
    if precision not in ("auto", "fp32"):
        raise InvalidInput(f"Unknown precision {precision!r}. Use auto or fp32.")
    device = resolve_device(runtime)
    if name == "mel-cnn":
        return load_mel_cnn(device)
    key = (name, device, runtime, variant)
    with _locks[name]:
        if key not in _loaded:
            _loaded[key] = (
                load_whisper(runtime.whisper_model, device)
                if name == "whisper"
                else _passt(runtime, variant, device)
            )
        return _loaded[key]


def wrap_trained(backbone: Backbone, module: torch.nn.Module) -> Backbone:
    """Return a backbone that embeds with a snapshot of `module`, which came from `backbone.trainable()`."""
    network = copy.deepcopy(module).to(backbone.device).eval()
    fingerprint = f"{backbone.name}:trained:{hash_weights(network.state_dict())}"
    return replace(backbone, network=network, fingerprint=fingerprint)


def _passt(runtime: Runtime, variant: str | None, device: torch.device) -> Backbone:
    weights = passt_weights.read_weights(variant or "standard", runtime.passt_weights)
    digest, network = hash_weights(weights), passt.Passt(weights).to(device).eval()
    return Backbone(
        "passt",
        passt.RATE,
        10.0,
        passt.WIDTH,
        device,
        digest,
        f"passt:v1:{digest}:fp32",
        network,
        lambda: copy.deepcopy(network).train(),
    )
