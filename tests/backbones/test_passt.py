import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.passt_peer import hear21passt_model
from earwitness_worker.tagging.backbones import load_backbone, wrap_trained
from earwitness_worker.tagging.runtime import Runtime
from tests.weights import passt_checkpoint


def exact(path):
    return load_backbone("passt", Runtime("cpu", path), precision="fp32")


def assert_equals_hear21passt(path, waves):
    peer = hear21passt_model(path)
    with torch.no_grad():
        expected = torch.cat([peer(torch.from_numpy(wave)[None]) for wave in waves])
    np.testing.assert_allclose(exact(path).embed(waves), expected, rtol=0, atol=1e-3)


def test_fp32_equals_hear21passt_from_the_waveform(recordings):
    assert_equals_hear21passt(passt_checkpoint(), [recordings[0, :48_000], recordings[1, :6400]])


@pytest.mark.parametrize("stride", [10, 16])
def test_both_strides_equal_hear21passt_on_a_full_window(shallow, recordings, stride):
    assert_equals_hear21passt(shallow[stride], [recordings[:2].ravel(), recordings[2, :12_345]])


def test_gradients_equal_those_of_hear21passt(shallow, recordings):
    ours, peer = exact(shallow[10]).trainable().eval(), hear21passt_model(shallow[10])
    for network in (ours, peer):
        network(torch.from_numpy(recordings[:2, :16_000])).square().mean().backward()
    theirs = dict(peer.named_parameters())
    for name, weight in ours.named_parameters():
        expected = theirs[name].grad
        assert (weight.grad - expected).norm() < 1e-3 * expected.norm(), name


def test_training_drops_the_papers_share_of_patches_at_random(shallow, recordings):
    network, waves = exact(shallow[10]).trainable(), torch.from_numpy(recordings[:2].reshape(1, -1))
    first, second = network.tokens(waves), network.tokens(waves)
    assert first.shape[1] == 2 + (12 - 4) * (99 - 40)
    assert not torch.equal(first, second)
    assert network.eval().tokens(waves).shape[1] == 2 + 12 * 99
    assert network.train()(waves[:, :640]).shape == (1, 768)


def test_the_backward_pass_repeats_no_matrix_product(shallow):
    block, tokens = exact(shallow[10]).trainable().net.blocks[0], torch.randn(1, 8, 768, requires_grad=True)
    with FlopCounterMode(display=False) as counter:
        block(tokens).sum().backward()
    assert counter.get_flop_counts()["Global"][torch.ops.aten.addmm] == 2 * 8 * 12 * 768**2


def test_training_a_copy_leaves_the_loaded_backbone_alone(shallow, recordings):
    backbone, waves = exact(shallow[10]), recordings[:2, :8000]
    before, network = backbone.embed(waves), backbone.trainable()
    untrained = wrap_trained(backbone, network)
    network(torch.from_numpy(waves)).square().mean().backward()
    torch.optim.SGD(network.parameters(), 0.1).step()
    trained = wrap_trained(backbone, network)
    np.testing.assert_array_equal(backbone.embed(waves), before)
    np.testing.assert_allclose(untrained.embed(waves), before, atol=1e-5)
    assert np.square(trained.embed(waves)).mean() < np.square(before).mean()
    assert len({backbone.fingerprint, untrained.fingerprint, trained.fingerprint}) == 3
    assert len(trained.fingerprint) <= 200 and trained.weights_hash == backbone.weights_hash
