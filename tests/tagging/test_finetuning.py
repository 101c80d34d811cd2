import numpy as np
import pytest
import torch

from earwitness.errors import Conflict
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.fitting.network import NetworkLearner
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.tagger import Tagger
from tests.tagging.campaigns import tone_campaign, trained, write_tones


def one_block_passt(path, seed):
    from hear21passt.models.passt import PaSST

    torch.manual_seed(seed)
    weights = PaSST(stride=10, distilled=True, depth=1).state_dict()
    torch.save(weights, path)
    return weights, Runtime("cpu", passt_weights=path)


def test_a_clip_is_heard_in_training_as_it_is_in_prediction(tmp_path):
    campaign, library = tone_campaign(tmp_path, 3)
    write_tones(tmp_path / "0.wav", campaign.gold[0], 0.5, np.random.default_rng(0))
    backbone = load_backbone("passt", one_block_passt(tmp_path / "passt.pt", 0)[1], precision="fp32")
    learner = NetworkLearner(backbone, campaign.audio, library, torch.zeros(2))
    torch.nn.init.normal_(learner.weight)
    learner.network.eval()  # no patchout or masks
    (training,), (predicting,) = list(learner.logits([np.arange(3)])), learner.eval().logits([np.arange(3)])
    torch.testing.assert_close(training, predicting, atol=1e-3, rtol=0)


def test_all_of_passt_moves_slowly_and_is_stored_with_the_model(tmp_path):
    campaign, library = tone_campaign(tmp_path, 12)
    before, runtime = one_block_passt(tmp_path / "passt.pt", 0)
    options = {"backbone": "passt", "precision": "fp32", "finetune": True, "setup": "crowd"}
    tagger = trained(campaign, library, runtime=runtime, epochs=1, batch_size=3, **options).tagger

    after = tagger.embedder.network.net.state_dict()
    for name in "patch_embed.proj.weight", "blocks.0.mlp.fc2.weight":
        assert 0 < (after[name] - before[name]).abs().max() < tagger.head.weight.abs().max() / 10

    data, clip = tagger.to_bytes({}), library.audio / "1.wav"
    assert Tagger.from_bytes(data, runtime).predict(clip) == tagger.predict(clip)
    with pytest.raises(Conflict, match="its own weights"):
        Tagger.from_bytes(data, one_block_passt(tmp_path / "other.pt", 1)[1])
