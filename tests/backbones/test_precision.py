import numpy as np
import pytest
import torch

from earwitness_worker.tagging.backbones import load_backbone, wrap_trained
from earwitness_worker.tagging.backbones.passt import precision
from earwitness_worker.tagging.backbones.passt.arithmetic import BF16, FP32, INT8, INT8_BF16
from earwitness_worker.tagging.backbones.passt.int8 import Int8Linear
from earwitness_worker.tagging.backbones.passt.weights import load_network
from earwitness_worker.tagging.runtime import Runtime
from tests.weights import passt_checkpoint

CPU = torch.device("cpu")
needs_int8 = pytest.mark.skipif(INT8 not in precision.candidates(CPU), reason="no x86 CPU with AVX2")
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="no MPS")),
]


def least_cosine(first, second):
    return torch.cosine_similarity(torch.as_tensor(first), torch.as_tensor(second)).min()


@pytest.fixture
def short_check(monkeypatch):
    """Two probes, and int8 counts as faster however busy the machine is."""
    probes = precision.probes
    monkeypatch.setattr(precision, "probes", lambda seconds: probes(seconds)[:2])
    monkeypatch.setattr(precision, "_faster_than_fp32", lambda network, device: [INT8])


@pytest.mark.parametrize("device", DEVICES)
def test_each_native_arithmetic_stays_close_to_fp32_on_real_audio(device, recordings):
    waves = recordings[:2, :64_000]
    expected = load_backbone("passt", Runtime("cpu", passt_checkpoint()), precision="fp32").embed(waves)
    network = load_network("standard", passt_checkpoint()).to(device).eval()
    for arithmetic in precision.candidates(torch.device(device)):
        network.use(arithmetic)
        with torch.inference_mode():
            embeddings = network(torch.from_numpy(waves).to(device)).cpu()
        assert least_cosine(embeddings, expected) >= 0.999, arithmetic.name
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


@pytest.mark.parametrize(
    "arithmetic", [BF16, pytest.param(INT8_BF16, marks=needs_int8)], ids=lambda a: a.name
)
def test_bf16_is_right_even_where_it_is_emulated(arithmetic, shallow, recordings):
    network = load_network("standard", shallow[10]).eval()
    waves = torch.from_numpy(recordings[:1, : 64_000 if arithmetic.int8 else 6400])
    with torch.inference_mode():
        expected = network(waves)
        network.use(arithmetic)
        embeddings = network(waves)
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


@needs_int8
def test_int8_bears_outliers_and_ignores_batch_mates():
    torch.manual_seed(0)
    exact, tokens = torch.nn.Linear(768, 64), torch.randn(3, 1500, 768)
    tokens[0, :, 5] += 500
    tokens[1, 7] *= 100
    tokens[2] = 0
    with torch.inference_mode():
        layer = Int8Linear(exact)
        together = layer(tokens)
        assert ((together - exact(tokens)).norm(dim=2) <= 0.03 * exact(tokens).norm(dim=2)).all()
        torch.testing.assert_close(layer(tokens[1:2]), together[1:2], atol=1e-4, rtol=1e-3)


@needs_int8
def test_the_choice_is_remembered_for_these_weights_only(shallow, short_check, monkeypatch):
    def chosen(weights_hash):
        network = load_network("standard", shallow[10]).eval()
        precision.tune(network, weights_hash, CPU)
        return network.arithmetic

    assert chosen("first") == INT8
    monkeypatch.setattr(precision, "LEAST_COSINE", 1.1)
    assert chosen("first") == INT8
    assert chosen("second") == FP32


@needs_int8
def test_trained_weights_that_int8_would_spoil_run_in_fp32(shallow, short_check):
    backbone = load_backbone("passt", Runtime("cpu", shallow[16]))
    network = backbone.trainable()
    with torch.no_grad():
        for block in network.net.blocks:  # attention so sharp that rounding changes where it looks
            block.attn["qkv"].weight[: 2 * 768] *= 30
    assert (backbone.precision, wrap_trained(backbone, network).precision) == ("int8", "fp32")


def test_an_arithmetic_that_gains_nothing_is_not_used(shallow, monkeypatch):
    monkeypatch.setattr(precision, "LEAST_GAIN", 1000)
    monkeypatch.setattr(precision, "WINDOW_SECONDS", 0.2)
    network = load_network("standard", shallow[10]).eval()
    precision.tune(network, "any", CPU)
    assert network.arithmetic == FP32
