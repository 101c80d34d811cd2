"""Choose a device, and load each backbone once in a process."""

import copy
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from earwitness.errors import InvalidInput, Unavailable
from earwitness_worker.tagging.backbones.backbone import Backbone, hash_weights
from earwitness_worker.tagging.backbones.mel_cnn import load_mel_cnn
from earwitness_worker.tagging.backbones.passt import RATE, WIDTH, WINDOW_SECONDS, Passt
from earwitness_worker.tagging.backbones.passt_weights import DEFAULT_VARIANT, load_network
from earwitness_worker.tagging.backbones.precision import training_dtype, tune
from earwitness_worker.tagging.backbones.whisper import load_whisper
from earwitness_worker.tagging.runtime import Runtime

NAMES = ("passt", "whisper", "mel-cnn")
_loaded: dict[tuple[object, ...], Backbone] = {}
_locks: dict[tuple[object, ...], threading.Lock] = {}  # one each, so that a download holds up no other


def resolve_device(runtime: Runtime) -> torch.device:
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    counts = {"cuda": gpus, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if runtime.device == "auto":
        return torch.device(next(kind for kind, count in counts.items() if count))
    kind, colon, index = runtime.device.partition(":")
    if (index if colon else "0") not in map(str, range(counts.get(kind, 0))):
        raise Unavailable(
            f"This machine has no device {runtime.device!r}. Set EARWITNESS_DEVICE to auto or cpu."
        )
    return torch.device(runtime.device)


def load_backbone(
    name: str, runtime: Runtime, variant: str | None = None, precision: str = "auto"
) -> Backbone:
    """Return a backbone that stays loaded and that threads may share."""
    if name not in NAMES:
        raise InvalidInput(f"Unknown backbone {name!r}. Use one of: {', '.join(NAMES)}.")
    if precision not in ("auto", "fp32"):
        raise InvalidInput(f"Unknown precision {precision!r}. Use auto or fp32.")
    if variant is not None and name != "passt":
        raise InvalidInput(f"Only passt has variants. Leave the variant out for {name}.")
    device = resolve_device(runtime)
    if name == "passt":
        return _once(_load_passt, variant or DEFAULT_VARIANT, runtime.passt_weights, precision, device)
    if name == "whisper":
        return _once(load_whisper, runtime.whisper_model, device)
    return load_mel_cnn(device)


def wrap_trained(backbone: Backbone, module: torch.nn.Module) -> Backbone:
    """Return a backbone that embeds with a snapshot of `module`, which came from `backbone.trainable()`."""
    network = copy.deepcopy(module).to(backbone.device).eval()
    digest, precision = hash_weights(network.state_dict()), "fp32"
    if isinstance(network, Passt) and backbone.precision != "fp32":
        tune(network, digest, backbone.device)  # new weights need a check of their own
        precision = network.arithmetic.name
    return replace(backbone, network=network, features=f"trained-{digest}", precision=precision)


def _once(load: Callable[..., Backbone], *arguments: object) -> Backbone:
    key = (load, *arguments)
    with _locks.setdefault(key, threading.Lock()):
        if key not in _loaded:
            _loaded[key] = load(*arguments)
        return _loaded[key]


def _load_passt(variant: str, configured: Path | None, precision: str, device: torch.device) -> Backbone:
    network = load_network(variant, configured)
    # Once a block this large is freed, glibc keeps a layer's memory for the next (mallopt(3), on its dynamic
    # threshold). Faulting it in again each time takes a tenth of the run time.
    torch.empty(31 << 20, dtype=torch.uint8)
    digest = hash_weights(network.net.state_dict())
    network.to(device).eval()
    if precision == "auto":
        tune(network, digest, device)
    return Backbone(
        name="passt",
        rate=RATE,
        window_seconds=WINDOW_SECONDS,
        dimension=WIDTH,
        device=device,
        network=network,
        trainable=partial(network.trainable, training_dtype(device) if precision == "auto" else None),
        weights_hash=digest,
        precision=network.arithmetic.name,
    )
