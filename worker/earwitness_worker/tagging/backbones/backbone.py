"""What every backbone offers: waves in, one vector for each out."""

import copy
import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from earwitness.audio import Wave
from earwitness.backbones import FINETUNABLE
from earwitness.errors import InvalidInput
from earwitness_worker.tagging.backbones.batching import Embed, Embeddings, LengthBatcher, SharedBatches
from earwitness_worker.tagging.backbones.devices import exclusive
from earwitness_worker.tagging.backbones.frames import Framed, Heard

ROUNDING = "v3"  # changes with the numbers that any arithmetic but fp32 gives, or with its check


@dataclass(eq=False)
class Backbone:
    name: str
    rate: int
    window_seconds: float
    dimension: int
    device: torch.device
    network: nn.Module | None = field(repr=False)  # on the device, in eval mode; None until trained
    new_network: Callable[[], nn.Module] | None = field(default=None, repr=False)  # None if it cannot train
    weights_hash: str = ""  # of the pretrained weights, where there are some
    features: str = "v1"  # changes with anything else that changes the embeddings
    slowdown: int = 1  # `rate` and `window_seconds` allow for it, so they are those of the recording
    levelled: bool = False  # its windows are brought to one level, and do not overlap

    def __post_init__(self) -> None:
        """At first torch runs the network, with its weights as they are at each call."""
        self.precision = "fp32"  # the arithmetic that `embed` runs in
        self._embed = None if self.network is None else self.batched(self.network)
        self.framer: Callable[[Sequence[Wave]], list[Heard]] | None = None  # once the weights are final

    def batched(self, network: nn.Module) -> Embed:
        embed = LengthBatcher(
            network, self.device, round(self.batch_windows * self.window_seconds * self.rate)
        )
        return embed if self.device.type == "cpu" else SharedBatches(embed)

    def run_in(self, precision: str, embed: Embed) -> None:
        self.precision, self._embed = precision, embed

    def slowed(self, factor: int) -> "Backbone":
        """Return one that hears audio this many times slower than it was recorded.

        Samples taken at ten times the network's rate are, to the network, a sound ten times as slow and low.
        """
        if factor == self.slowdown:
            return self
        other = copy.copy(self)
        other.rate, other.slowdown = self.own_rate * factor, factor
        other.window_seconds = round(self.window_seconds * self.rate) / other.rate
        return other

    def for_new_models(self) -> "Backbone":
        """Return one that levels its windows and gives their frames, if the network has any.

        Without frames, the level is what sets faint background apart from a sound.
        """
        if not isinstance(self.network, Framed):
            return self
        other = copy.copy(self)
        other.levelled = True
        return other

    @property
    def has_frames(self) -> bool:
        return self.levelled and self.framer is not None

    @property
    def overlap(self) -> int:
        """How many windows hold each moment. Where frames time the events, one is enough."""
        return 1 if self.levelled else 2

    @property
    def frame_seconds(self) -> float:
        assert isinstance(self.network, Framed)
        return self.network.frame_samples / self.rate

    @property
    def own_rate(self) -> int:
        """The rate that the network takes its samples to have."""
        return self.rate // self.slowdown

    @property
    def pretrained(self) -> bool:
        return bool(self.weights_hash)

    @property
    def fingerprint(self) -> str:
        """Equal fingerprints give equal embeddings."""
        rounding = "" if self.precision == "fp32" else f"{ROUNDING}-"
        slowed = "" if self.slowdown == 1 else f"-slowed-{self.slowdown}"
        levelled = "-levelled" if self.levelled else ""
        return f"{self.name}:{self.features}{slowed}{levelled}:{self.weights_hash}:{rounding}{self.precision}"

    @property
    def batch_windows(self) -> int:
        """How many full windows make a batch. A CPU runs them side by side."""
        return {"cpu": 2 * torch.get_num_threads(), "cuda": 32}.get(self.device.type, 8)

    def trainable(self) -> nn.Module:
        """Return a fresh network from (batch, samples) to (batch, dimension)."""
        if self.new_network is None:
            others = " or ".join(FINETUNABLE)
            raise InvalidInput(
                f"The {self.name} backbone cannot be fine-tuned. Leave finetune off, or use {others}."
            )
        with exclusive(self.device):  # it copies the weights from there
            return self.new_network()

    def embed(self, waves: Sequence[Wave]) -> Embeddings:
        """Return a row for each mono wave at `rate`, of any length up to a window."""
        if self._embed is None:
            raise InvalidInput(
                f"The {self.name} backbone has no pretrained weights, so it gives embeddings only as part "
                "of a trained model. Use passt or whisper."
            )
        for wave in waves:
            if wave.ndim != 1 or len(wave) > round(self.window_seconds * self.rate):
                raise InvalidInput(
                    f"A wave must be mono and at most {self.window_seconds:g} s at {self.rate} Hz, "
                    f"but one has shape {wave.shape}. Use embed_windows for longer audio."
                )
        return self._embed(waves) if len(waves) else np.empty((0, self.dimension), np.float32)

    def embed_frames(self, waves: Sequence[Wave]) -> list[Heard]:
        """As `embed`, with each wave's frames from the same pass."""
        assert self.framer
        return self.framer(waves) if len(waves) else []


_loaded: dict[tuple[object, ...], Backbone] = {}
_locks: dict[tuple[object, ...], threading.Lock] = {}  # one each, so that a download holds up no other


def once(load: Callable[..., Backbone], *arguments: object) -> Backbone:
    """Load a backbone only once in a process, however many threads ask for it."""
    key = (load, *arguments)
    with _locks.setdefault(key, threading.Lock()):
        if key not in _loaded:
            _loaded[key] = load(*arguments)
        return _loaded[key]


def hash_weights(weights: Mapping[str, Tensor]) -> str:
    """Return the SHA-256 of named tensors, which does not depend on the file that held them."""
    digest = hashlib.sha256()
    for name, tensor in sorted(weights.items()):
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().numpy().reshape(-1).data)
    return digest.hexdigest()
