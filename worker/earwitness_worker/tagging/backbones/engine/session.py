"""Compile a graph for this CPU, and run it."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from earwitness_worker.tagging.backbones.engine.graph import FUSED, INPUT, Array, Graph

_INLINE_BYTES = 1024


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

    def __init__(self, graph: Graph, threads: int) -> None:
        # Weights stay out of the model, which would copy them twice and cannot exceed 2 GB.
        weights = {name: array for name, array in graph.constants.items() if array.nbytes > _INLINE_BYTES}
        constants = [
            _external(name, array) if name in weights else numpy_helper.from_array(array, name)
            for name, array in graph.constants.items()
        ]
        inputs = [_floats(INPUT, (1, "count", "width"))]
        inputs += [_floats(name, array.shape) for name, array in graph.borrowed.items()]
        outputs = [_floats(name, None) for name in graph.outputs]
        model = helper.make_model(
            helper.make_graph(graph.nodes, "backbone", inputs, outputs, constants),
            ir_version=10,
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)],
        )
        self._borrowed = graph.borrowed
        self._session = open_session(model.SerializeToString(), weights, threads)

    def __call__(self, tokens: Array) -> list[Array]:
        """Return the outputs for (1, count, width) tokens."""
        return list(self._session.run(None, {INPUT: np.ascontiguousarray(tokens), **self._borrowed}))


def _floats(name: str, shape: tuple[int | str, ...] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _external(name: str, array: Array) -> onnx.TensorProto:
    return onnx.TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key="location", value=name)],
    )
