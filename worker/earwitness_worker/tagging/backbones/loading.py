"""Call the `load` of the module that the registry names."""

import copy
from dataclasses import replace
from importlib import import_module

import torch

from earwitness.backbones import BUILT_IN, find, require_installed
from earwitness.errors import InvalidInput
from earwitness_worker.tagging.backbones.backbone import Backbone, hash_weights
from earwitness_worker.tagging.backbones.devices import load_onto, resolve_device
from earwitness_worker.tagging.backbones.precision import tune
from earwitness_worker.tagging.runtime import Runtime


def load_backbone(
    name: str, runtime: Runtime, variant: str | None = None, precision: str = "auto", slowdown: int = 1
) -> Backbone:
    """Return a backbone that stays loaded and that threads may share."""
    entry = find(name, runtime.onnx_backbones)
    if not entry.module:
        raise InvalidInput(f"The {name} backbone takes vectors, and cannot embed audio.")
    if precision not in ("auto", "fp32"):
        raise InvalidInput(f"Unknown precision {precision!r}. Use auto or fp32.")
    if variant is not None and not entry.has_variants:
        names = " or ".join(name for name in BUILT_IN if BUILT_IN[name].has_variants)
        raise InvalidInput(f"Only {names} has variants. Leave the variant out for {name}.")
    require_installed(name, entry)
    module = import_module(f".{entry.module}", __package__)
    if name in BUILT_IN:
        device = resolve_device(runtime)
        backbone: Backbone = load_onto(device, lambda: module.load(device, runtime, variant, precision))
    else:
        backbone = module.load(name, runtime)
    return backbone.slowed(slowdown)


def wrap_trained(backbone: Backbone, module: torch.nn.Module) -> Backbone:
    """Return a backbone that embeds with a snapshot of `module`, which came from `backbone.trainable()`."""
    return load_onto(backbone.device, lambda: _snapshot(backbone.slowed(1), module)).slowed(backbone.slowdown)


def _snapshot(backbone: Backbone, module: torch.nn.Module) -> Backbone:
    network = copy.deepcopy(module).to(backbone.device).eval()
    trained = replace(backbone, network=network, features=f"trained-{hash_weights(network.state_dict())}")
    return tune(trained, exact=backbone.precision == "fp32")  # new weights need a check of their own
