from dataclasses import replace

import numpy as np
import pytest
import torch

from earwitness_worker.tagging.backbones import load_backbone, precision, wrap_trained
from earwitness_worker.tagging.backbones.passt.weights import load_network
from earwitness_worker.tagging.runtime import Runtime
from tests.weights import passt_checkpoint

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(not precision.candidates(CPU), reason="this CPU has no fast int8")
FASTEST = next(iter(precision.candidates(CPU)), None)
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS")),
]


def least_cosine(first, second):
    return torch.cosine_similarity(torch.as_tensor(first), torch.as_tensor(second)).min()


@pytest.fixture
def short_check(monkeypatch):
    probes = precision.probes
    monkeypatch.setattr(precision, "probes", lambda backbone: probes(backbone)[:2])


@pytest.mark.parametrize("device", DEVICES)
def test_each_native_arithmetic_stays_close_to_fp32_on_real_audio(device, recordings):
    waves = recordings[:2, :64_000]
    expected = load_backbone("passt", Runtime("cpu", passt_checkpoint()), precision="fp32").embed(waves)
    backbone = load_backbone("passt", Runtime(device, passt_checkpoint()), precision="fp32")
    for name in precision.candidates(backbone.device):
        embeddings = precision.embedder(backbone, name)(waves)
        assert least_cosine(embeddings, expected) >= 0.999, name
        assert not np.array_equal(embeddings, expected)


@pytest.mark.parametrize("device", DEVICES)
def test_the_default_embeds_and_trains_on_each_device(device, shallow, recordings):
    waves = recordings[:2, :64_000]
    expected = load_backbone("passt", Runtime("cpu", shallow[10]), precision="fp32").embed(waves)
    exact = load_backbone("passt", Runtime(device, shallow[10]), precision="fp32")
    np.testing.assert_allclose(exact.embed(waves), expected, atol=1e-3)
    backbone = load_backbone("passt", Runtime(device, shallow[10]))
    assert least_cosine(backbone.embed(waves), expected) >= 0.999
    assert backbone.fingerprint.endswith(backbone.precision)
    assert backbone.network.state_dict().keys() == exact.network.state_dict().keys()
    network = backbone.trainable().to(device)
    network(torch.from_numpy(waves[:, :8000]).to(device)).square().mean().backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_a_gpus_16_bits_are_right_where_they_are_emulated(shallow, recordings):
    network = load_network("standard", shallow[10]).eval()
    waves = torch.from_numpy(recordings[:1, :6400])
    with torch.inference_mode():
        expected, embeddings = network(waves), precision.Halved(network, torch.bfloat16)(waves)
    assert embeddings.dtype == torch.float32 and not torch.equal(embeddings, expected)
    assert least_cosine(embeddings, expected) >= 0.999


def test_mixed_precision_training_gives_the_fp32_gradient(shallow, recordings):
    gradients = []
    for dtype in (None, torch.bfloat16):
        network = load_network("standard", shallow[16]).trainable(dtype)
        torch.manual_seed(0)
        network(torch.from_numpy(recordings[:1, :6400])).square().mean().backward()
        gradients.append(network.net.patch_embed.proj.weight.grad.reshape(1, -1))
    assert least_cosine(*gradients) > 0.99 and not torch.equal(*gradients)


@pytest.fixture
def chosen(shallow, short_check):
    """Return the arithmetic that a new process would choose for weights of this name."""
    backbone = load_backbone("passt", Runtime("cpu", shallow[10]), precision="fp32")
    return lambda name: precision.tune(replace(backbone, weights_hash=name), exact=False).precision


@needs_int8
def test_the_choice_is_remembered_for_these_weights_and_this_engine_only(chosen, tmp_path, monkeypatch):
    assert chosen("first") == FASTEST
    (memo,) = (tmp_path / "earwitness/precision").iterdir()
    memo.write_text("in")  # as a crash may leave it
    assert chosen("first") == memo.read_text() == FASTEST
    monkeypatch.setattr(precision, "LEAST_COSINE", 1.1)
    monkeypatch.setattr(precision, "MOST_REMEMBERED", 2)
    assert (chosen("first"), chosen("second")) == (FASTEST, "fp32")
    monkeypatch.setattr(precision, "version", lambda package: "a later one")
    assert chosen("first") == "fp32"
    assert len(list(memo.parent.iterdir())) == 2


@needs_int8
def test_a_cache_folder_that_cannot_be_written_changes_nothing(chosen, tmp_path):
    (tmp_path / "earwitness").write_text("a file is in the way")
    assert chosen("first") == FASTEST


@needs_int8
def test_trained_weights_that_rounding_would_spoil_run_in_fp32(shallow, short_check):
    backbone = load_backbone("passt", Runtime("cpu", shallow[16]))
    network = backbone.trainable()
    with torch.no_grad():
        for block in network.net.blocks:  # attention so sharp that rounding changes where it looks
            block.attn["qkv"].weight[: 2 * 768] *= 300
    assert (backbone.precision, wrap_trained(backbone, network).precision) == (FASTEST, "fp32")
