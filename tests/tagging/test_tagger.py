import io
from dataclasses import replace

import numpy as np
import pytest

from earwitness.errors import Conflict, InvalidInput
from earwitness_worker.tagging import model_file
from earwitness_worker.tagging.tagger import Tagger
from tests.tagging.campaigns import CPU, trained, vector_campaign


@pytest.fixture(scope="module")
def tagger():
    return trained(vector_campaign(), epochs=20).tagger


def test_a_model_file_gives_the_same_predictions(tagger, tmp_path):
    (tmp_path / "model").write_bytes(tagger.to_bytes({"seed": 3}))
    loaded, vectors = Tagger.load(tmp_path / "model"), 4 * np.eye(4, 8)
    assert loaded.provenance == {"seed": 3}
    assert loaded.predict_vectors(vectors) == tagger.predict_vectors(vectors)
    assert [each["tags"] for each in loaded.predict_vectors(vectors)] == [["tag 0"], ["tag 1"], ["tag 2"], []]


def test_single_choice_gives_exactly_one_tag():
    single = trained(vector_campaign(60, single=True), epochs=5).tagger
    for prediction in single.predict_vectors(np.random.default_rng(0).normal(size=(20, 8))):
        assert prediction["tags"] == [max(prediction["scores"], key=prediction["scores"].get)]
        assert sum(prediction["scores"].values()) == pytest.approx(1)


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e20, 0), (1, 1e4)])
def test_the_vectors_units_do_not_matter(tagger, scale, offset):
    campaign = vector_campaign()
    vectors = np.column_stack([campaign.vectors * scale + offset, np.full(240, 0.1)]).astype(np.float32)
    scores = trained(replace(campaign, vectors=vectors), epochs=20).tagger.score(vectors)
    assert np.abs(scores - tagger.score(campaign.vectors)).mean() < 0.02


def test_other_backbone_weights_are_refused(tagger):
    data = replace(tagger, backbone="mel-cnn", weights_hash="0123").to_bytes({})
    with pytest.raises(Conflict, match="trained on mel-cnn weights 0123"):
        Tagger.from_bytes(data, CPU)


def test_files_that_are_not_this_versions_models_are_refused(tagger, monkeypatch):
    data = tagger.to_bytes({})
    for wrong in b"", b"text", data[:-1]:
        with pytest.raises(InvalidInput, match="not a whole Earwitness model"):
            Tagger.from_bytes(wrong, CPU)
    with monkeypatch.context() as later_release:
        later_release.setattr(model_file, "FORMAT", 99)
        data = tagger.to_bytes({})
    with pytest.raises(InvalidInput, match="format 99"):
        Tagger.from_bytes(data, CPU)


def test_a_model_file_that_lacks_a_piece_is_refused(tagger):
    description, parts = model_file.read(tagger.to_bytes({}))
    head = {name: tensor for name, tensor in parts["head"].items() if name != "bias"}
    untagged = {name: value for name, value in description.items() if name != "tags"}
    tuned = description | {"backbone": "mel-cnn", "tuned": True}
    for pieces in (
        (description, {"head": head}),
        (untagged, parts),
        (tuned, parts | {"network": {"other": head["scale"].clone()}}),
    ):
        with pytest.raises(InvalidInput, match="not a whole Earwitness model"):
            Tagger.from_bytes(model_file.write(*pieces), CPU)


def test_input_of_the_wrong_kind_is_refused(tagger):
    with pytest.raises(InvalidInput, match="rows of 8 numbers"):
        tagger.predict_vectors(np.zeros((2, 5)))
    with pytest.raises(InvalidInput, match="NaN"):
        tagger.predict_vectors(np.full((1, 8), np.nan))
    with pytest.raises(Conflict, match="cannot read audio"):
        tagger.predict(io.BytesIO())
