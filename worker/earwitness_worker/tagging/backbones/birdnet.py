"""BirdNET 2.4's embedding (Kahl et al., 2021): the input of its classifier, computed by LiteRT on the CPU."""

import hashlib
import struct
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import Model

from earwitness.audio import Wave
from earwitness.backbones import not_installed
from earwitness.errors import Unavailable
from earwitness_worker.tagging.backbones.backbone import Backbone, once
from earwitness_worker.tagging.backbones.batching import Embeddings, padded
from earwitness_worker.tagging.runtime import Runtime

RATE, SECONDS, DIMENSION = 48_000, 3.0, 1024
_SAMPLES = round(RATE * SECONDS)
_ADVICE = "Set EARWITNESS_BIRDNET_WEIGHTS to the .tflite file of its audio model, version 2.4."


class _Embedder:
    """An interpreter cannot be shared, so each core has a thread with its own."""

    def __init__(self, model: bytes) -> None:
        self._model, self._own = model, threading.local()
        self._streams = ThreadPoolExecutor(torch.get_num_threads(), thread_name_prefix="embed")

    def __call__(self, waves: Sequence[Wave]) -> Embeddings:
        return np.concatenate(list(self._streams.map(self._run, waves)))

    def _run(self, wave: Wave) -> Embeddings:
        if not hasattr(self._own, "interpreter"):
            self._own.interpreter = Interpreter(model_content=self._model, num_threads=1)
            self._own.interpreter.allocate_tensors()
        interpreter = self._own.interpreter
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], padded([wave], _SAMPLES))
        interpreter.invoke()
        return np.asarray(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))


def load(_: torch.device, runtime: Runtime, *__: object) -> Backbone:
    return once(_load, runtime.birdnet_weights)


def _load(path: Path | None) -> Backbone:
    path = path or _download()
    try:
        data = path.read_bytes()
        embed = _Embedder(_ending_in_the_embedding(data))
        embed([np.zeros(1, np.float32)])
    except (OSError, ValueError, RuntimeError, struct.error) as error:
        raise Unavailable(f"BirdNET cannot be read from {path}: {error}. {_ADVICE}") from error
    digest = hashlib.sha256(data).hexdigest()
    backbone = Backbone("birdnet", RATE, SECONDS, DIMENSION, torch.device("cpu"), None, None, digest)
    backbone.run_in("fp32", embed)
    return backbone


def _download() -> Path:
    """The makers' library keeps what it has downloaded."""
    try:
        import birdnet

        return Path(birdnet.load("acoustic", "2.4", "tf", library="litert").model_path)
    except ImportError as error:
        raise not_installed("birdnet") from error
    except Exception as error:  # it passes on whatever its HTTP library and zipfile raise
        raise Unavailable(f"BirdNET cannot be downloaded ({type(error).__name__}). {_ADVICE}") from error


def _ending_in_the_embedding(data: bytes) -> bytes:
    """Make the embedding the model's output. To read an inner tensor, LiteRT would have to keep them all."""
    changed = bytearray(data)
    if not Model.ModelBufferHasIdentifier(changed, 0):
        raise ValueError("it is not a LiteRT model")
    graph = Model.GetRootAs(changed).Subgraphs(0)
    embedding = graph.Operators(graph.OperatorsLength() - 1).Inputs(0)
    widths = [graph.Tensors(index).ShapeAsNumpy()[-1] for index in (graph.Inputs(0), embedding)]
    if widths != [_SAMPLES, DIMENSION]:
        raise ValueError("it is another model")
    graph.OutputsAsNumpy()[0] = embedding  # a view of the bytes
    return bytes(changed)
