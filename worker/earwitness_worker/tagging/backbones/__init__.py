"""Networks that turn a wave into a vector."""

from earwitness_worker.tagging.backbones.backbone import Backbone
from earwitness_worker.tagging.backbones.loading import load_backbone, resolve_device, wrap_trained
from earwitness_worker.tagging.backbones.passt_weights import PASST_VARIANTS

__all__ = ["PASST_VARIANTS", "Backbone", "load_backbone", "resolve_device", "wrap_trained"]
