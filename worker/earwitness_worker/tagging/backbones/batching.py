"""Run a network on waves of mixed lengths, in batches that fit the device."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from itertools import groupby
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from earwitness.audio import Wave
from earwitness.errors import GpuFull
from earwitness_worker.tagging.backbones.devices import exclusive, is_out_of_memory

Embeddings = NDArray[np.float32]
Embed = Callable[[Sequence[Wave]], Embeddings]
MOST_PADDING = 0.25  # of a batch's longest wave


@runtime_checkable
class Maskable(Protocol):
    """A network that can leave padding out of its result."""

    def tokens(self, waves: Tensor) -> Tensor: ...

    def encode(self, tokens: Tensor, real: Tensor | None = None) -> Tensor: ...


def embed_together(network: torch.nn.Module, waves: Sequence[Wave], device: torch.device) -> Tensor:
    """Return a row for each wave, as it would get alone. Only a `Maskable` network takes unequal lengths.

    Tokens are padded, and not waves: the spectrogram of a wave's end depends on what follows it.
    """
    alike = [list(group) for _, group in groupby(waves, len)]
    samples = torch.empty(sum(map(len, waves)), pin_memory=device.type == "cuda")
    np.concatenate(waves, out=samples.numpy())
    parts = samples.to(device, non_blocking=device.type == "cuda").split([sum(map(len, g)) for g in alike])
    batches = [part.view(len(group), len(group[0])) for part, group in zip(parts, alike, strict=True)]
    if len(batches) == 1:
        rows: Tensor = network(batches[0])
        return rows
    assert isinstance(network, Maskable)
    tokens = [row for batch in batches for row in network.tokens(batch)]
    counts = torch.tensor([len(row) for row in tokens])
    real = torch.arange(int(counts.max())) < counts[:, None]
    return network.encode(pad_sequence(tokens, batch_first=True), None if real.all() else real.to(device))


def padded(waves: Sequence[Wave], samples: int) -> Wave:
    """Return a batch in which silence follows each wave, for a network that takes only one length."""
    return np.stack([np.pad(wave, (0, samples - len(wave))) for wave in waves], dtype=np.float32)


def pads(network: torch.nn.Module, device: torch.device) -> bool:
    """A CPU is as busy with one wave as with many, so there padding only adds work."""
    return device.type != "cpu" and isinstance(network, Maskable)


class LengthBatcher:
    """Batches waves of one length, or of similar lengths where the network pads."""

    def __init__(self, network: torch.nn.Module, device: torch.device, batch_samples: int) -> None:
        self.network = network
        self.device = device
        self.batch_samples = batch_samples
        self.padding = MOST_PADDING if pads(network, device) else 0

    def __call__(self, waves: Sequence[Wave]) -> Embeddings:
        waiting = sorted(range(len(waves)), key=lambda index: -len(waves[index]))
        rows: dict[int, Embeddings] = {}
        budget = self.batch_samples  # a shortage of memory may pass, so each call starts afresh
        while waiting:
            longest = len(waves[waiting[0]])
            fitting = waiting[: max(1, budget // max(1, longest))]
            batch = [index for index in fitting if len(waves[index]) >= (1 - self.padding) * longest]
            embeddings = self._attempt([waves[index] for index in batch])
            if embeddings is not None:
                rows.update(zip(batch, embeddings, strict=True))
                del waiting[: len(batch)]
            elif len(batch) > 1:
                budget = len(batch) // 2 * longest
            else:
                raise GpuFull(str(self.device), "even one clip")
        return np.stack([rows[index] for index in range(len(waves))])

    def _attempt(self, waves: list[Wave]) -> Embeddings | None:
        """Return None when memory runs out. Only then does the error let go of its tensors."""
        try:
            with exclusive(self.device), torch.inference_mode():
                return embed_together(self.network, waves, self.device).float().cpu().numpy()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            return None


class SharedBatches:
    """Joins the calls that arrive while the device is busy. A lone call starts at once."""

    def __init__(self, embed: Embed) -> None:
        self._embed = embed
        self._waiting: deque[tuple[Sequence[Wave], Future[Embeddings]]] = deque()
        self._device = threading.Lock()

    def __call__(self, waves: Sequence[Wave]) -> Embeddings:
        result: Future[Embeddings] = Future()
        self._waiting.append((waves, result))
        with self._device:
            if not result.done():
                self._serve([self._waiting.popleft() for _ in range(len(self._waiting))])
        return result.result()

    def _serve(self, calls: list[tuple[Sequence[Wave], Future[Embeddings]]]) -> None:
        try:
            embeddings = self._embed([wave for waves, _ in calls for wave in waves])
        except BaseException as error:
            for _, result in calls:
                result.set_exception(error)
            return
        for waves, result in calls:
            result.set_result(embeddings[: len(waves)])
            embeddings = embeddings[len(waves) :]
