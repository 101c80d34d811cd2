"""Embed waves with a network's front end in torch, and its encoder in the engine."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from earwitness.audio import Wave
from earwitness_worker.tagging.backbones.batching import Embeddings, Maskable
from earwitness_worker.tagging.backbones.engine.graph import Array, Linear, exact_linear, trace
from earwitness_worker.tagging.backbones.engine.int8 import int8_linear
from earwitness_worker.tagging.backbones.engine.session import Compiled
from earwitness_worker.tagging.backbones.probes import FEWEST_INT8_TOKENS


class Embedder:
    """Each wave is a run of its own, so its numbers depend on no other. The weights must not change."""

    def __init__(self, network: Maskable, int8: bool) -> None:
        self._network, self._int8 = network, int8
        self._cores = torch.get_num_threads()
        self._streams = ThreadPoolExecutor(self._cores, thread_name_prefix="embed")
        self._compiled: dict[tuple[Linear, int], Compiled] = {}  # each on its first use
        self._compiling = threading.Lock()

    def __call__(self, waves: Sequence[Wave]) -> Embeddings:
        return np.concatenate([outputs[0] for outputs in self.outputs(waves)])

    def outputs(self, waves: Sequence[Wave]) -> list[list[Array]]:
        """Return for each wave all that the network's `encode` gives for a batch of it alone.

        A core for each wave is faster than all cores on one, as long as there are waves for all.
        """
        spread = len(waves) - len(waves) % self._cores if self._cores > 1 else 0
        side_by_side = list(self._streams.map(partial(self._run, threads=1), waves[:spread]))
        return side_by_side + [self._run(wave, self._cores) for wave in waves[spread:]]

    def _run(self, wave: Wave, threads: int) -> list[Array]:
        with torch.inference_mode():
            tokens = self._network.tokens(torch.from_numpy(np.array(wave, np.float32))[None])
        linear = int8_linear if self._int8 and tokens.shape[1] >= FEWEST_INT8_TOKENS else exact_linear
        with self._compiling:
            if (linear, threads) not in self._compiled:
                self._compiled[linear, threads] = Compiled(trace(self._network.encode, linear), threads)
        return self._compiled[linear, threads](tokens.numpy())
