"""Compile a graph for this CPU with OpenVINO, and run it in bf16, which ONNX Runtime cannot."""

import numpy as np
import openvino

from earwitness_worker.tagging.backbones.engine.graph import Array, Graph
from earwitness_worker.tagging.backbones.engine.onnx_form import serialised, weights_of

_CONFIG = {
    "INFERENCE_PRECISION_HINT": "bf16",
    "ENABLE_CPU_PINNING": False,  # other jobs share the cores
    "CPU_RUNTIME_CACHE_CAPACITY": 100,  # each length has kernels of its own, which would pile up
}


class CompiledInBf16:
    """A graph that takes inputs of any length. Up to `streams` of them run at once, each on `threads`."""

    def __init__(self, graph: Graph, width: int, threads: int, streams: int) -> None:
        core, weights = openvino.Core(), weights_of(graph) | graph.borrowed
        # The engine may go on using these in place.
        self._weights = {name: np.ascontiguousarray(array) for name, array in weights.items()}
        model = core.read_model(serialised(graph, width, weights, {}))
        for parameter in model.get_parameters()[1:]:
            constant = openvino.op.Constant(self._weights[parameter.friendly_name], shared_memory=True)
            parameter.output(0).replace(constant.output(0))
            model.remove_parameter(parameter)
        cores = {"INFERENCE_NUM_THREADS": threads * streams, "NUM_STREAMS": streams}
        self._model = core.compile_model(model, "CPU", _CONFIG | cores)

    def __call__(self, tokens: Array) -> list[Array]:
        """Return the outputs for (1, count, width) tokens."""
        return list(self._model.create_infer_request().infer(tokens).to_tuple())
