"""A backbone that trains together with its linear layer, on audio that is fetched batch by batch."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from earwitness.audio import Wave
from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.backbones.batching import embed_together, pads
from earwitness_worker.tagging.campaign import Indices
from earwitness_worker.tagging.clips.embeddings import Recordings, embed_each, first_waves, waves_of
from earwitness_worker.tagging.fitting.head import Head, pool_windows
from earwitness_worker.tagging.fitting.loop import Learner

PRETRAINED_RATE = 0.02  # of the linear layer's learning rate
_WEIGHT_DECAY = 0.01
_FEW_WINDOWS = 3  # a clip with more is first searched for those that matter


class NetworkLearner(Learner):
    def __init__(self, backbone: Backbone, keys: Sequence[str], library: Recordings, prior: Tensor) -> None:
        super().__init__()
        self.network = backbone.trainable().to(backbone.device)
        self.live = replace(backbone, network=self.network)  # embeds with the weights as they are now
        self.weight = nn.Parameter(torch.zeros(backbone.dimension, len(prior), device=backbone.device))
        self.bias = nn.Parameter(prior.to(backbone.device, copy=True))
        self.keys, self.library = keys, library
        half = getattr(self.network, "training_dtype", None) == torch.float16
        self.scaler = torch.amp.GradScaler(backbone.device.type, enabled=half)

    def head(self) -> Head:
        return Head(*(tensor.detach().cpu() for tensor in self._live_head()))

    def _live_head(self) -> Head:
        zeros = self.weight.new_zeros(len(self.weight))
        return Head(zeros, zeros + 1, self.weight, self.bias)

    def logits(self, batches: list[Indices]) -> Generator[Tensor]:
        if not self.training:
            scanned = self._scan([clip for clips in batches for clip in clips])
            for clips in batches:
                yield torch.stack([windows.amax(0) for windows in islice(scanned, len(clips))])[:, None, None]
            return
        with ThreadPoolExecutor(4, thread_name_prefix="decode") as decoders:
            upcoming = decoders.map(self._first_windows, batches[0])
            for clips, later in zip(batches, [*batches[1:], batches[0][:0]], strict=True):
                waves, upcoming = list(upcoming), decoders.map(self._first_windows, later)
                for index, clip in enumerate(clips):
                    if len(waves[index]) > _FEW_WINDOWS:
                        waves[index] = self._deciding_windows(clip)
                yield self._forward(waves)[:, None, None]

    def optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        rate = learning_rate * (PRETRAINED_RATE if self.live.pretrained else 1)
        groups: list[dict[str, Any]] = [
            {"params": [self.weight, self.bias]},
            {"params": self.network.parameters(), "lr": rate},
        ]
        return torch.optim.AdamW(groups, learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)

    def update(self, loss: Tensor, optimizer: torch.optim.Optimizer) -> None:
        loss.backward()
        self.scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(self.parameters(), 5.0)
        self.scaler.step(optimizer)
        self.scaler.update()

    def _forward(self, clips: list[list[Wave]]) -> Tensor:
        waves = [wave for windows in clips for wave in windows]
        if any(isinstance(layer, nn.BatchNorm2d) for layer in self.network.modules()):
            # Batch norm needs one batch. Looping changes neither the mean nor the peak that mel-cnn pools.
            waves = [np.resize(wave, max(map(len, waves))) for wave in waves]
        order = torch.tensor([len(wave) for wave in waves]).argsort(stable=True)
        embeddings, room = [], len(clips)
        embed = partial(embed_together, self.network, device=self.live.device)
        ordered = [waves[index] for index in order]
        groups = (
            [ordered] if pads(self.network, self.live.device) else [list(g) for _, g in groupby(ordered, len)]
        )
        for group in groups:
            for start in range(0, len(group), len(clips)):
                chunk = group[start : start + len(clips)]
                # Activations are kept for one window per clip, and computed again for others.
                room -= len(chunk)
                embeddings.append(
                    embed(chunk) if room >= 0 else checkpoint(embed, chunk, use_reentrant=False)
                )
        logits = self._live_head().logits(torch.cat(embeddings))
        # fp16 needs a scaled gradient from here down. The annotators' layer above must not get one.
        logits.register_hook(self.scaler.scale)
        return pool_windows(logits.cpu()[order.argsort()], [len(windows) for windows in clips])

    def _scan(self, clips: Sequence[int]) -> Generator[Tensor]:
        """Yield the logits of each clip's windows."""
        head = self.head()
        for embeddings in embed_each(self.live, [self.keys[clip] for clip in clips], self.library):
            yield head.logits(torch.from_numpy(embeddings))

    def _first_windows(self, clip: int) -> list[Wave]:
        return first_waves(self.live, self.keys[clip], self.library, _FEW_WINDOWS + 1)

    def _deciding_windows(self, clip: int) -> list[Wave]:
        """A tag's score is its highest window's, so a long recording needs at most one window per tag."""
        self.network.eval()
        (logits,) = self._scan([clip])
        self.network.train()
        order = torch.randperm(len(logits))  # all tie before the first step
        deciding = set(order[logits[order].argmax(0)].tolist())
        waves = waves_of(self.live, self.keys[clip], self.library)
        return [wave for index, wave in enumerate(waves) if index in deciding]
