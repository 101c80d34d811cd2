"""What a GPU does. The CPU takes the same path where it can. The GPU's tests need no download."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from earwitness.errors import Unavailable
from earwitness_worker.tagging.backbones import batching, devices, load_backbone
from earwitness_worker.tagging.backbones.batching import LengthBatcher, embed_together
from earwitness_worker.tagging.backbones.passt.weights import load_network
from earwitness_worker.tagging.fitting import network as fine_tuning
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.tagger import Tagger
from tests.support import missing
from tests.tagging.campaigns import tone_campaign, trained
from tests.weights import random_checkpoint

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
needs_mps = pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS device")
GPUS = [pytest.param("cuda", marks=needs_cuda), pytest.param("mps", marks=needs_mps)]
RNG = np.random.default_rng(0)
WAVES = [RNG.normal(0, 0.1, size).astype(np.float32) for size in (32_000, 25_001, 1, 31_999, 25_001, 27_500)]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return random_checkpoint(tmp_path_factory.mktemp("passt") / "random.pt", depth=2)


def alone(network):
    with torch.no_grad():
        return torch.cat([network(torch.from_numpy(wave)[None]) for wave in WAVES]).numpy()


def test_unequal_waves_share_a_batch_and_get_what_they_would_alone(weights, monkeypatch):
    network = load_network("standard", weights).eval()
    expected, batches, encode = alone(network), [], network.encode
    monkeypatch.setattr(batching, "pads", lambda *_: True)
    monkeypatch.setattr(network, "encode", lambda *given: batches.append(len(given[0])) or encode(*given))
    np.testing.assert_allclose(
        LengthBatcher(network, torch.device("cpu"), 320_000)(WAVES), expected, atol=2e-5
    )
    assert batches == [5, 1]


def test_whisper_leaves_padding_out_of_its_statistics():
    try:
        network = load_backbone("whisper", Runtime("cpu"), precision="fp32").network
    except Unavailable as error:
        missing(str(error))
    with torch.no_grad():
        together = embed_together(network, WAVES, torch.device("cpu"))
    np.testing.assert_allclose(together, alone(network), atol=2e-4)


def test_padding_adds_nothing_to_a_gradient(weights):
    network, cpu = load_network("standard", weights).eval(), torch.device("cpu")
    positions = network.net.time_new_pos_embed
    together, apart = (
        torch.autograd.grad(sum(embed_together(network, part, cpu)[:, 0].sum() for part in parts), positions)
        for parts in ([WAVES[:3]], [[wave] for wave in WAVES[:3]])
    )
    torch.testing.assert_close(together, apart, atol=1e-4, rtol=1e-3)


def test_a_padded_training_step_keeps_the_order_of_clips_and_its_precision(weights, monkeypatch):
    backbone = load_backbone("passt", Runtime("cpu", weights), precision="fp32")
    learner = fine_tuning.NetworkLearner(backbone, [], None, torch.zeros(2)).eval()
    torch.nn.init.normal_(learner.weight)
    clips = [WAVES[:2], WAVES[2:3], WAVES[3:]]
    expected = learner._forward(clips)
    monkeypatch.setattr(fine_tuning, "pads", lambda *_: True)
    torch.testing.assert_close(learner._forward(clips), expected, atol=1e-3, rtol=1e-3)

    types, learner.network.training_dtype = set(), torch.bfloat16
    learner.network.net.blocks[0].mlp["fc1"].register_forward_hook(lambda *call: types.add(call[2].dtype))
    learner.train()._forward([[WAVES[0][:9000]], [WAVES[2]]])
    assert types == {torch.bfloat16}


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_threads_on_a_gpu_get_the_cpus_embeddings(weights, device, precision):
    expected = alone(load_network("standard", weights).eval())

    def embed(_):
        return load_backbone("passt", Runtime(device, weights), precision=precision).embed(WAVES)

    with ThreadPoolExecutor(4) as threads:
        for rows in threads.map(embed, range(16)):
            assert torch.cosine_similarity(torch.from_numpy(rows), torch.from_numpy(expected)).min() > 0.999
            assert precision == "auto" or np.abs(rows - expected).max() < 1e-3


@pytest.mark.parametrize("device", GPUS)
@pytest.mark.parametrize("backbone", ["passt", "mel-cnn"])
def test_a_network_trained_on_a_gpu_learns_and_runs_on_a_cpu(weights, tmp_path, device, backbone):
    campaign, library = tone_campaign(tmp_path)
    options = {"backbone": backbone, "finetune": True, "epochs": 8, "batch_size": 4, "setup": "baseline"}
    result = trained(campaign, library, runtime=Runtime(device, weights), **options)
    assert result.history[-1]["loss"] < result.history[0]["loss"]
    moved = Tagger.from_bytes(result.tagger.to_bytes({}), Runtime("cpu", weights))
    here, there = (tagger.predict(tmp_path / "29.wav")["scores"] for tagger in (result.tagger, moved))
    assert here == pytest.approx(there, abs=0.05)


@needs_cuda
def test_unused_memory_goes_back_to_the_gpu():
    device = torch.device("cuda")
    torch.empty(1 << 30, dtype=torch.uint8, device=device)
    peak = torch.cuda.memory_reserved()
    devices.release_memory(device)
    assert torch.cuda.memory_reserved() <= peak - (1 << 30)


@needs_cuda
def test_a_broken_context_is_noticed():
    program = f"""
import contextlib, torch
from {devices.__name__} import fault
device = torch.device("cuda")
assert fault(device) is None
with contextlib.suppress(RuntimeError):
    torch.ones(1, device=device)[torch.tensor([9], device=device)].item()
assert fault(device)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
