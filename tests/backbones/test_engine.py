import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.backbones.engine.embedder import Embedder
from earwitness_worker.tagging.backbones.engine.graph import exact_linear, trace
from earwitness_worker.tagging.backbones.engine.int8 import int8_linear, marked_int8_linear, quantise
from earwitness_worker.tagging.backbones.engine.session import Compiled
from earwitness_worker.tagging.backbones.precision import candidates
from earwitness_worker.tagging.backbones.transformer import Block
from earwitness_worker.tagging.runtime import Runtime

CPU = torch.device("cpu")


def in_bf16(graph, width):
    if "bf16" not in candidates(CPU):
        pytest.skip("this CPU has no bf16")
    from earwitness_worker.tagging.backbones.engine.bf16_session import CompiledInBf16

    return CompiledInBf16(graph, width, 1, 1)


def plainly(graph, width):
    return Compiled(graph, width, 1)


@pytest.fixture
def backbone(shallow):
    return load_backbone("passt", Runtime("cpu", shallow[10]), precision="fp32")


@pytest.mark.parametrize(("engine", "error"), [(plainly, 1e-5), (in_bf16, 0.06)])
def test_one_graph_gives_torchs_outputs_at_every_length(engine, error):
    torch.manual_seed(0)
    first, last = Block(128, 1e-6), Block(128, 1e-6)

    def encode(tokens):
        frames = first(tokens)
        return last(frames, keep=2).mean(1), frames

    compiled = engine(trace(encode, exact_linear), 128)
    for count in (2, 3, 64, 257):
        tokens = torch.randn(1, count, 128)
        for ours, expected in zip(compiled(tokens.numpy()), encode(tokens), strict=True):
            np.testing.assert_allclose(ours, expected.detach(), atol=error)


def test_a_compiled_graph_needs_its_constants_no_longer():
    graph, tokens = trace(torch.nn.Linear(64, 1024), int8_linear), torch.randn(1, 9, 64).numpy()
    graph.constants = {name: array.copy() for name, array in graph.constants.items()}
    compiled = Compiled(graph, 64, 1)
    before = compiled(tokens)
    for array in graph.constants.values():
        array.fill(0)
    np.testing.assert_array_equal(compiled(tokens), before)


def test_openvinos_outputs_outlast_the_next_run_and_the_graph():
    layer, (first, second) = torch.nn.Linear(64, 1024), torch.randn(2, 1, 9, 64).numpy()
    compiled = in_bf16(trace(layer, exact_linear), 64)
    (before,) = compiled(first)
    kept = before.copy()
    del layer
    compiled(second)
    assert np.array_equal(before, kept) and np.array_equal(compiled(first)[0], kept)


def test_an_operation_that_the_engine_lacks_is_named():
    with pytest.raises(TypeError, match="tanh"):
        trace(torch.tanh, exact_linear)


@pytest.mark.parametrize(("engine", "linear"), [(plainly, int8_linear), (in_bf16, marked_int8_linear)])
def test_int8_bears_outliers_and_silence(engine, linear):
    torch.manual_seed(0)
    exact, clips = torch.nn.Linear(768, 64), torch.randn(3, 1, 1500, 768)
    clips[0, :, :, 5] += 500
    clips[1, :, 7] *= 100
    clips[2] = 0
    compiled = engine(trace(exact, linear), 768)
    for tokens in clips:
        expected = exact(tokens).detach()
        error = torch.from_numpy(compiled(tokens.numpy())[0]) - expected
        assert (error.norm(dim=2) <= 0.03 * expected.norm(dim=2)).all()


def test_neighbouring_int8_products_cannot_overflow_16_bits():
    torch.manual_seed(0)
    levels, _ = quantise(torch.cat([torch.randn(500, 256), torch.eye(256), torch.zeros(1, 256)]))
    assert 255 * (levels[::2].int() + levels[1::2].int()).abs().max() < 2**15


@pytest.mark.parametrize("precision", ["fp32", *candidates(CPU)])
def test_the_numbers_depend_on_neither_the_batch_nor_the_cores(backbone, recordings, precision):
    waves, before, results = [recordings[0, :64_000], recordings[1, :70_001]], torch.get_num_threads(), []
    try:
        for cores in (1, 2, 3):  # one after the other, side by side, and each on all cores
            torch.set_num_threads(cores)
            results.append(Embedder(backbone.network, precision)(waves))
    finally:
        torch.set_num_threads(before)
    assert all(np.array_equal(result, results[0]) for result in results)


def test_an_embedding_is_the_same_with_and_without_its_frames(shallow, recordings):
    backbone, waves = load_backbone("passt", Runtime("cpu", shallow[10])), list(recordings[:3, :64_000])
    assert np.array_equal([embedding for embedding, _ in backbone.embed_frames(waves)], backbone.embed(waves))


def test_a_network_in_training_is_not_run_from_compiled_weights(backbone, recordings):
    network, waves = backbone.trainable().eval(), recordings[:1, :6400]
    live = replace(backbone, network=network)
    before = live.embed(waves)
    torch.nn.init.zeros_(network.net.blocks[0].mlp["fc2"].weight)
    assert not np.allclose(live.embed(waves), before)


SCRIPT = """
import importlib.util, psutil, sys, time, torch
import earwitness_worker.tagging.backbones
assert not {"onnxruntime", "openvino"} & set(sys.modules), "a GPU worker needs no engine"
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event))
from earwitness_worker.tagging.backbones.engine import graph, session
traced, tokens = graph.trace(torch.nn.Linear(64, 64), graph.exact_linear), torch.ones(1, 2, 64).numpy()
session.Compiled(traced, 64, 1)(tokens)
if importlib.util.find_spec("openvino"):
    from earwitness_worker.tagging.backbones.engine.bf16_session import CompiledInBf16
if torch.cpu.get_capabilities().get("avx512_bf16"):
    CompiledInBf16(traced, 64, 1, 1)(tokens)
time.sleep(0.2)
assert not psutil.Process().net_connections()
from huggingface_hub.utils import build_hf_headers
assert "torch" not in build_hf_headers()["user-agent"]
"""


def test_the_engines_report_to_nobody(tmp_path):
    """Their telemetry, some of it native code, first writes an identifier into the home folder.

    They also keep quiet when they see a CI service's variables, so none is passed on.
    """
    home = tmp_path / "home"
    home.mkdir()
    environment = {"HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert not [path for path in home.rglob("*") if path.is_file()]
