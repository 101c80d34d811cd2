from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from earwitness.errors import InvalidInput, Unavailable
from earwitness_worker.tagging import model_file
from earwitness_worker.tagging.backbones import load_backbone, resolve_device, wrap_trained
from earwitness_worker.tagging.runtime import Runtime
from tests.support import missing

CPU = Runtime("cpu")


@pytest.fixture
def whisper():
    try:
        return load_backbone("whisper", CPU)
    except Unavailable as error:
        missing(str(error))


@pytest.fixture(params=["passt", "whisper", "mel-cnn"])
def backbone(request):
    if request.param == "whisper":
        return request.getfixturevalue("whisper")
    if request.param == "passt":
        return load_backbone(
            "passt", Runtime("cpu", request.getfixturevalue("shallow")[16]), precision="fp32"
        )
    untrained = load_backbone("mel-cnn", CPU)
    return wrap_trained(untrained, untrained.trainable())


def test_an_embedding_depends_on_neither_batch_mates_nor_threads(backbone):
    noise = np.random.default_rng(0).normal(size=9000).astype(np.float32)
    waves = [noise * 1e-3, noise[:320], noise[::-1], np.zeros(9000, np.float32), noise[:1]]
    together = backbone.embed(waves)
    assert together.shape == (5, backbone.dimension) and together.dtype == np.float32
    assert np.isfinite(together).all()
    with ThreadPoolExecutor(3) as threads:
        alone = np.concatenate(list(threads.map(backbone.embed, [[wave] for wave in waves])))
    np.testing.assert_allclose(together, alone, atol=2e-4)
    np.testing.assert_array_equal(together, backbone.embed(waves))
    assert backbone.embed([]).shape == (0, backbone.dimension)
    with pytest.raises(InvalidInput, match="at most 10 s"):
        backbone.embed([np.zeros(10 * backbone.rate + 1, np.float32)])


def test_whisper_features_are_statistics_of_the_reference_encoder(whisper, recordings):
    from transformers import WhisperFeatureExtractor, WhisperModel

    wave = recordings[0, :32_000:2]
    encoder = WhisperModel.from_pretrained(CPU.whisper_model).encoder
    levels = WhisperFeatureExtractor()(wave, sampling_rate=16_000, padding="longest", return_tensors="pt")
    positions = encoder.embed_positions.weight[:50].detach()
    encoder.config.max_source_positions = 50  # it insists on 30 s otherwise
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    with torch.no_grad():
        stem, *layers = encoder(levels.input_features, output_hidden_states=True).hidden_states[:4]
    statistics = [part for each in [stem - positions, *layers] for part in (each.mean(1), each.std(1, False))]
    np.testing.assert_allclose(whisper.embed([wave]), torch.cat(statistics, 1), atol=1e-3)


def test_whispers_default_stays_close_to_fp32_and_is_cached_apart(whisper, recordings):
    exact, waves = load_backbone("whisper", CPU, precision="fp32"), recordings[:2, ::2]
    ours, expected = (torch.from_numpy(each.embed(waves)) for each in (whisper, exact))
    assert torch.cosine_similarity(ours, expected).min() >= 0.999
    assert (whisper.fingerprint == exact.fingerprint) == torch.equal(ours, expected)


def test_a_whisper_model_of_format_1_stays_in_fp32(monkeypatch):
    description = {"backbone": "whisper", "precision": "auto"}
    assert model_file.read(model_file.write(description, {}))[0] == description
    with monkeypatch.context() as first_release:
        first_release.setattr(model_file, "FORMAT", 1)
        stored = model_file.write(description, {})
    assert model_file.read(stored)[0]["precision"] == "fp32"


def test_whisper_stays_loaded_and_cannot_be_tuned(whisper):
    assert load_backbone("whisper", replace(CPU, passt_weights="unrelated")) is whisper
    assert whisper.pretrained and len(whisper.weights_hash) == 64
    with pytest.raises(InvalidInput, match="cannot be fine-tuned"):
        whisper.trainable()


def test_a_folder_without_whisper_is_named_with_the_setting(tmp_path):
    for _ in ("absent", "not weights"):
        with pytest.raises(Unavailable, match="EARWITNESS_WHISPER_MODEL"):
            load_backbone("whisper", Runtime("cpu", whisper_model=str(tmp_path)))
        (tmp_path / "model.safetensors").write_text("not weights")


def test_mel_cnn_refuses_to_embed_until_trained_and_learns_pitch():
    backbone = load_backbone("mel-cnn", CPU)
    assert (backbone.pretrained, backbone.weights_hash) == (False, "")
    with pytest.raises(InvalidInput, match="no pretrained weights"):
        backbone.embed([np.zeros(100, np.float32)])
    torch.manual_seed(0)

    def tones():
        high = torch.arange(16) % 2
        steps = (0.1 + 0.5 * high[:, None]) * (1 + 0.3 * torch.rand(16, 1))
        return 0.1 * (steps * torch.arange(8000)).sin() + 0.01 * torch.randn(16, 8000), high

    network, head = backbone.trainable(), torch.nn.Linear(backbone.dimension, 2)
    optimizer = torch.optim.Adam([*network.parameters(), *head.parameters()], 1e-3)
    for _ in range(30):
        waves, high = tones()
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(head(network(waves)), high).backward()
        optimizer.step()
    waves, high = tones()
    embeddings = wrap_trained(backbone, network).embed(waves.numpy())
    assert torch.equal(head(torch.from_numpy(embeddings)).argmax(1), high)


@pytest.mark.parametrize(
    ("name", "options", "hint"),
    [
        ("past", {}, "passt"),
        ("passt", {"precision": "int4"}, "fp32"),
        ("whisper", {"variant": "x"}, "Only passt"),
    ],
)
def test_a_wrong_choice_is_answered_with_the_right_ones(name, options, hint):
    with pytest.raises(InvalidInput, match=hint):
        load_backbone(name, CPU, **options)


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "cpu:", ""])
def test_a_device_that_is_not_there_is_refused(device):
    assert torch.ones(1, device=resolve_device(Runtime())).item() == 1
    with pytest.raises(Unavailable, match="EARWITNESS_DEVICE"):
        resolve_device(Runtime(device))
