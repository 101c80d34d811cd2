"""Frames in a library's cache of embeddings, a window at a time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.backbones.frames import Frames
from earwitness_worker.tagging.campaign import Library

OWN = "own"
USUAL_WINDOWS = 1600  # a training keeps the frames of about this many, however much audio it has


class Place(NamedTuple):
    key: str
    window: int
    kind: str = OWN  # or what was made of it


class FrameCache(NamedTuple):
    """The library holds 32-bit numbers, so each stands for two of a frame's."""

    backbone: Backbone
    library: Library

    def load(self, places: Iterable[Place]) -> dict[Place, Frames]:
        return {
            own[key]: np.ascontiguousarray(pairs).view(np.float16)
            for fingerprint, own in self._grouped(places).items()
            for key, pairs in self.library.cached(fingerprint, list(own)).items()
        }

    def store(self, frames: Mapping[Place, Frames]) -> None:
        for fingerprint, own in self._grouped(frames).items():
            pairs = {key: np.ascontiguousarray(frames[place]).view(np.float32) for key, place in own.items()}
            self.library.cache(fingerprint, pairs)

    def _grouped(self, places: Iterable[Place]) -> dict[str, dict[str, Place]]:
        groups: dict[str, dict[str, Place]] = defaultdict(dict)
        for place in places:
            groups[f"{self.backbone.fingerprint}:{place.kind}-{place.window}"][place.key] = place
        return groups
