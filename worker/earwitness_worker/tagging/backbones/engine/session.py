"""Compile a graph for this CPU with ONNX Runtime, and run it."""

import numpy as np
import onnxruntime

from earwitness_worker.tagging.backbones.engine.graph import INPUT, Array, Graph
from earwitness_worker.tagging.backbones.engine.onnx_form import serialised, weights_of


def open_session(model: bytes, weights: dict[str, Array], threads: int) -> onnxruntime.InferenceSession:
    """Compile an ONNX model. `weights` are those that it marks as external."""
    onnxruntime.disable_telemetry_events()  # for a program that started the library before it imported us
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a plan for each length
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other jobs share the cores
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
    if values:
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class Compiled:
    """A graph that takes inputs of any length. Threads may share it."""

    def __init__(self, graph: Graph, width: int, threads: int) -> None:
        weights, self._borrowed = weights_of(graph), graph.borrowed
        self._session = open_session(serialised(graph, width, graph.borrowed, weights), weights, threads)

    def __call__(self, tokens: Array) -> list[Array]:
        """Return the outputs for (1, count, width) tokens."""
        return list(self._session.run(None, {INPUT: np.ascontiguousarray(tokens), **self._borrowed}))
