"""Networks that turn a wave into a vector."""

from earwitness_worker.tagging.backbones.backbone import Backbone
from earwitness_worker.tagging.backbones.devices import resolve_device
from earwitness_worker.tagging.backbones.loading import load_backbone, wrap_trained

__all__ = ["Backbone", "load_backbone", "resolve_device", "wrap_trained"]
