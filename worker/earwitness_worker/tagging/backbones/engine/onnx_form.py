"""Write a graph as an ONNX model. Weights stay out of it, as it would copy them twice and holds only 2 GB."""

from collections.abc import Mapping

import onnx
from onnx import helper, numpy_helper

from earwitness_worker.tagging.backbones.engine.graph import FUSED, INPUT, Array, Graph

_INLINE_BYTES = 1024


def weights_of(graph: Graph) -> dict[str, Array]:
    """Return the large constants."""
    return {name: array for name, array in graph.constants.items() if array.nbytes > _INLINE_BYTES}


def serialised(
    graph: Graph, width: int, as_inputs: Mapping[str, Array], as_external: Mapping[str, Array]
) -> bytes:
    """The model takes (1, count, width) tokens. The engine is given the named arrays apart from it."""
    constants = [
        _external(name, array) if name in as_external else numpy_helper.from_array(array, name)
        for name, array in graph.constants.items()
        if name not in as_inputs
    ]
    inputs = [helper.make_tensor_value_info(INPUT, onnx.TensorProto.FLOAT, (1, "count", width))]
    inputs += [
        helper.make_tensor_value_info(name, _type(each), each.shape) for name, each in as_inputs.items()
    ]
    outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in graph.outputs]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "backbone", inputs, outputs, constants),
        ir_version=10,
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)],
    )
    return bytes(model.SerializeToString())


def _type(array: Array) -> int:
    return helper.np_dtype_to_tensor_dtype(array.dtype)


def _external(name: str, array: Array) -> onnx.TensorProto:
    return onnx.TensorProto(
        name=name,
        dims=array.shape,
        data_type=_type(array),
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key="location", value=name)],
    )
