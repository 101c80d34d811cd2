"""Small models with the inputs and outputs of real exports."""

import numpy as np
import onnx
import pytest
import torch
import torchaudio
from hear21passt.models.preprocess import AugmentMelSTFT
from onnx import numpy_helper

from earwitness import backbones
from earwitness.errors import Conflict, InvalidInput, Unavailable
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.backbones.onnx_inputs import front_end
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.tagger import Tagger
from tests.service import in_process
from tests.sounds import encode, fill, sound, wave

WAVES = list(np.random.default_rng(0).normal(0, 0.1, (3, 8000)).astype(np.float32))
FRAMES = "s = Constant<value_ints=[-1,10,100,8]>() spatial = Reshape(x, s)"
POOLED = f"{FRAMES} a = Constant<value_ints=[1,2]>() embedding = ReduceMean<keepdims=0>(spatial, a)"
CED = """(float[B,64,T] x) => (float[B,3] prob) { a = Constant<value_ints=[2]>()
    pooled = ReduceMean<keepdims=0>(x, a) logits = MatMul(pooled, w) prob = Sigmoid(logits) }"""
CED_KEYS = 'input = "ced"\ndrop_classifier = true\nlicence = "GPL 3"'


def register(folder, graph, keys="", window=0.5):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> model {graph}')
    model.graph.initializer.append(numpy_helper.from_array(np.ones((64, 3), np.float32), "w"))
    onnx.save(model, folder / "m.onnx")
    (folder / "b.toml").write_text(f'[own]\nfile = "m.onnx"\nrate = 16000\nwindow = {window}\n{keys}')
    return Runtime(onnx_backbones=folder / "b.toml")


@pytest.mark.parametrize(
    ("graph", "keys"),
    [
        (f"(float[B,8000] x) => (float[B,10,100,8] spatial, float[B,8] embedding) {{ {POOLED} }}", ""),
        (f"(float[2,8000] x) => (float[2,10,100,8] spatial) {{ {FRAMES} }}", ""),
        (f"(float[1,1,T] x) => (float[1,8] embedding) {{ {POOLED} }}", 'output = "spatial"'),
        (f"(float[T] x) => (float[1,8] embedding) {{ {POOLED} }}", ""),
        (
            f"(float[B,T] x) => (float[B,8,10,100] y) {{ {FRAMES} y = Transpose<perm=[0,3,1,2]>(spatial) }}",
            "axis = 1",
        ),
    ],
)
def test_every_layout_gives_the_same_embedding(tmp_path, graph, keys):
    found = load_backbone("own", register(tmp_path, graph, keys)).embed([*WAVES[:2], WAVES[2][:4000]])
    expected = np.stack([*WAVES[:2], WAVES[2] * (np.arange(8000) < 4000)]).reshape(3, -1, 8).mean(1)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_spectrograms_are_their_authors():
    waves = torch.from_numpy(np.stack(WAVES))
    mel = torchaudio.transforms.MelSpectrogram(16_000, 512, hop_length=160, n_mels=64)(waves)
    np.testing.assert_allclose(front_end("ced", 16_000)(waves.numpy()), 10 * mel.log10(), atol=1e-3)
    shared_with_passt = AugmentMelSTFT(fmax=15_000).eval()(waves)
    np.testing.assert_allclose(front_end("efficientat", 32_000)(waves.numpy()), shared_with_passt, atol=1e-3)


def test_the_fingerprint_follows_the_file(tmp_path):
    first = load_backbone("own", register(tmp_path, CED, CED_KEYS))
    assert first.dimension == 64
    assert load_backbone("own", register(tmp_path, CED, CED_KEYS)).fingerprint == first.fingerprint
    changed = register(tmp_path, CED.replace("ReduceMean", "ReduceMax"), CED_KEYS)
    assert load_backbone("own", changed).fingerprint != first.fingerprint


@pytest.mark.parametrize(
    ("keys", "error", "words"),
    [
        ('input = "ced"\noutput = "nope"', Unavailable, "Its outputs are: prob"),
        ("", Unavailable, r"Check \[own\]"),
        ("hop = 1", InvalidInput, "unknown key hop"),
        ("[passt]", InvalidInput, "a name of its own"),
        ('[other]\nfile = "m.onnx"', InvalidInput, "rate must be"),
    ],
)
def test_a_wrong_registration_is_explained(tmp_path, keys, error, words):
    with pytest.raises(error, match=words):
        load_backbone("own", register(tmp_path, CED, keys))


def test_a_registered_model_is_offered_trained_on_and_missed(tmp_path):
    runtime = register(tmp_path, CED, CED_KEYS)
    with in_process(data_dir=tmp_path / "data", onnx_backbones=runtime.onnx_backbones) as api:
        project = api.project()
        fill(project, 30)
        assert "own (GPL 3)" in api.http.get(project.prefix.removeprefix("/v1") + "/models").text
        assert "embeddings, own" in project.post("/models", {"backbone": "other"}, 422)["detail"]
        model = project.run("/models", {"backbone": "own"})["model"]
        stored = project.get(f"/models/{model}")
        assert stored["provenance"]["backbone_licence"] == "GPL 3"
        assert project.predict(sound(stored["tags"][:1], seed=99))["tags"] == stored["tags"][:1]
        data = project.get(f"/models/{model}/file").content
        siren = wave(stored["tags"][1:2], 0.5)
        project.upload({"long.wav": encode(np.r_[wave(seconds=2), siren, wave(seconds=2)])})
        project.upload({"one.wav": encode(siren)})
        (best,) = project.post("/similar", {"clip": "one.wav", "limit": 1}, params={"wait": 99})["items"]
        assert (best["recording"], best["start"], best["end"]) == ("long.wav", 2, 2.5)
    assert backbones.title("own") == Tagger.from_bytes(data, runtime).backbone
    with pytest.raises(Conflict, match="'own', which is not registered"):
        Tagger.from_bytes(data)
