"""Embed waves with a network's front end in torch, and its encoder in the engine."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from earwitness.audio import Wave
from earwitness_worker.tagging.backbones.batching import Embeddings
from earwitness_worker.tagging.backbones.engine.graph import Array, Linear, exact_linear, trace
from earwitness_worker.tagging.backbones.engine.int8 import int8_linear, marked_int8_linear
from earwitness_worker.tagging.backbones.engine.session import Compiled
from earwitness_worker.tagging.backbones.frames import Framed, Heard, heard
from earwitness_worker.tagging.backbones.probes import FEWEST_ROUNDED_TOKENS

Run = Callable[[Array], list[Array]]
LINEARS: dict[str, Linear] = {
    "fp32": exact_linear,
    "int8": int8_linear,
    "bf16": exact_linear,
    "int8-bf16": marked_int8_linear,
}


class Embedder:
    """Each wave is a run of its own, so its numbers depend on no other. The weights must not change."""

    def __init__(self, network: Framed, precision: str) -> None:
        self._network, self._precision = network, precision
        self._cores = torch.get_num_threads()
        self._streams = ThreadPoolExecutor(self._cores, thread_name_prefix="embed")
        self._compiled: dict[tuple[str, int], Run] = {}  # each on its first use
        self._compiling = threading.Lock()

    def __call__(self, waves: Sequence[Wave]) -> Embeddings:
        return np.concatenate([outputs[0] for outputs in self._outputs(waves)])

    def hear(self, waves: Sequence[Wave]) -> list[Heard]:
        pairs = zip(waves, self._outputs(waves), strict=True)
        return [heard(self._network, wave, *outputs) for wave, outputs in pairs]

    def _outputs(self, waves: Sequence[Wave]) -> list[list[Array]]:
        """A core for each wave is faster than all cores on one, as long as there are waves for all."""
        spread = len(waves) - len(waves) % self._cores if self._cores > 1 else 0
        side_by_side = list(self._streams.map(partial(self._run, threads=1), waves[:spread]))
        return side_by_side + [self._run(wave, self._cores) for wave in waves[spread:]]

    def _run(self, wave: Wave, threads: int) -> list[Array]:
        with torch.inference_mode():
            tokens = self._network.tokens(torch.from_numpy(np.array(wave, np.float32))[None])
        precision = self._precision if tokens.shape[1] >= FEWEST_ROUNDED_TOKENS else "fp32"
        with self._compiling:
            if (precision, threads) not in self._compiled:
                self._compiled[precision, threads] = self._compile(precision, tokens.shape[2], threads)
        return self._compiled[precision, threads](tokens.numpy())

    def _compile(self, precision: str, width: int, threads: int) -> Run:
        graph = trace(self._network.encode_with_tokens, LINEARS[precision])
        if not precision.endswith("bf16"):
            return Compiled(graph, width, threads)
        from earwitness_worker.tagging.backbones.engine.bf16_session import CompiledInBf16  # only on x86

        return CompiledInBf16(graph, width, threads, self._cores // threads)
