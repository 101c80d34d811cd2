"""Any ONNX model that the operator has registered. It runs on the CPU, on windows of one length."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
import onnx
import torch

from earwitness.audio import Wave
from earwitness.backbones import registered
from earwitness.errors import InvalidInput, Unavailable
from earwitness.onnx_backbones import Registration
from earwitness_worker.tagging.backbones.backbone import Backbone, once
from earwitness_worker.tagging.backbones.batching import Embeddings, padded
from earwitness_worker.tagging.backbones.engine.session import open_session
from earwitness_worker.tagging.backbones.onnx_inputs import front_end
from earwitness_worker.tagging.runtime import Runtime

_EMBEDDING = re.compile("embeddings?|features?", re.IGNORECASE)


class _Embedder:
    def __init__(self, model: onnx.ModelProto, given: Registration) -> None:
        self._output = _embedding_name(model.graph, given)
        del model.graph.output[:]  # the rest, such as a classifier of 15,000 species, need not be returned
        model.graph.output.append(onnx.ValueInfoProto(name=self._output))
        self._session = open_session(model.SerializeToString(), {}, torch.get_num_threads())
        if len(inputs := self._session.get_inputs()) != 1:
            raise ValueError(f"it has {len(inputs)} inputs, and only the audio can be given")
        self._input = inputs[0]
        self._type = {"tensor(float16)": np.float16, "tensor(double)": np.float64}.get(self._input.type)
        self._samples, self._axis = round(given.rate * given.window), given.axis
        self._front_end = front_end(given.input, given.rate)
        first, *others = self._input.shape or [None, None]
        self._batch = first if others and isinstance(first, int) and first > 0 else 1

    def __call__(self, waves: Sequence[Wave]) -> Embeddings:
        batches = (waves[first : first + self._batch] for first in range(0, len(waves), self._batch))
        rows = np.concatenate([self._run(batch)[: len(batch)] for batch in batches])
        if not np.isfinite(rows).all():
            raise InvalidInput("The backbone gave NaN or infinite values for this audio.")
        return rows

    def _run(self, waves: Sequence[Wave]) -> Embeddings:
        values = self._front_end(padded([*waves, *[waves[0]] * (self._batch - len(waves))], self._samples))
        shape = self._input.shape
        if len(shape) == 1:
            values = values[0]
        elif len(shape) > values.ndim:  # it wants an axis for its one channel
            values = np.expand_dims(values, -1 if shape[-1] == 1 else 1)
        (output,) = self._session.run(None, {self._input.name: values.astype(self._type or np.float32)})
        axis = np.flatnonzero(np.array(output.shape) > 1)[-1] if self._axis is None else self._axis
        output = np.moveaxis(output, axis, -1)
        return np.asarray(output.reshape(self._batch, -1, output.shape[-1]).mean(1, np.float32))


def load(name: str, runtime: Runtime) -> Backbone:
    given = registered(runtime.onnx_backbones)[name]
    try:
        status = given.file.stat()
        return once(_load, name, given, status.st_size, status.st_mtime_ns)
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise Unavailable(
            f"The {name} backbone cannot be run from {given.file}: {' '.join(str(error).split())} "
            f"Check [{name}] in {runtime.onnx_backbones}."
        ) from error


def _load(name: str, given: Registration, *_: int) -> Backbone:
    model = onnx.load(given.file, format="protobuf")
    digest = hashlib.sha256(given.file.read_bytes())
    for tensor in model.graph.initializer:  # large models keep these in a second file
        digest.update(tensor.raw_data)
    chosen = given.rate, given.window, given.input, _embedding_name(model.graph, given), given.axis
    digest.update(repr(chosen).encode())
    embed = _Embedder(model, given)
    dimension = embed([np.random.default_rng(0).normal(0, 0.1, 200).astype(np.float32)]).shape[1]
    cpu = torch.device("cpu")
    backbone = Backbone(name, given.rate, given.window, dimension, cpu, None, None, digest.hexdigest())
    backbone.run_in("fp32", embed)
    return backbone


def _embedding_name(graph: onnx.GraphProto, given: Registration) -> str:
    makers = {name: node for node in graph.node for name in node.output}
    outputs = [output.name for output in graph.output]
    if given.drop_classifier:
        layers = [node for node in graph.node if node.op_type in ("Gemm", "MatMul", "MatMulInteger")]
        if not layers:
            raise ValueError("it has no linear layer to drop.")
        maker = makers.get(name := layers[-1].input[0])
        return str(maker.input[0] if maker and maker.op_type == "DynamicQuantizeLinear" else name)
    if given.output in makers:
        return str(given.output)
    likely = outputs if len(outputs) == 1 else list(filter(_EMBEDDING.fullmatch, outputs))
    if given.output or len(likely) != 1:
        raise ValueError(f"`output` must name its embedding. Its outputs are: {', '.join(outputs)}.")
    return str(likely[0])
