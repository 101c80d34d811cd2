"""PaSST: its network and its official weights."""

from functools import partial
from pathlib import Path

import torch

from earwitness_worker.tagging.backbones.backbone import Backbone, hash_weights, once
from earwitness_worker.tagging.backbones.passt.network import RATE, WIDTH
from earwitness_worker.tagging.backbones.passt.weights import DEFAULT_VARIANT, load_network
from earwitness_worker.tagging.backbones.precision import training_dtype, tune
from earwitness_worker.tagging.runtime import Runtime


def load(device: torch.device, runtime: Runtime, variant: str | None, precision: str) -> Backbone:
    return once(_load, variant or DEFAULT_VARIANT, runtime.passt_weights, precision, device)


def _load(variant: str, configured: Path | None, precision: str, device: torch.device) -> Backbone:
    network = load_network(variant, configured)
    # Once a block this large is freed, glibc keeps a layer's memory for the next (mallopt(3), on its dynamic
    # threshold). Faulting it in again each time takes a tenth of the run time.
    torch.empty(31 << 20, dtype=torch.uint8)
    digest = hash_weights(network.net.state_dict())
    network.to(device).eval()
    backbone = Backbone(
        name="passt",
        rate=RATE,
        window_seconds=network.window_seconds,
        dimension=WIDTH,
        device=device,
        network=network,
        new_network=partial(network.trainable, training_dtype(device) if precision == "auto" else None),
        weights_hash=digest,
    )
    return tune(backbone, exact=precision == "fp32")
