import pytest

from earwitness.services.models import comparing
from tests.api.test_models import EMBEDDED, with_vectors

POOR = EMBEDDED | {"exclude": [f"careful-{number}" for number in range(4)]}


def scored(clips=50, positives=20, **f1):
    return {"clips": clips, "tags": {tag: {"f1": value, "positives": positives} for tag, value in f1.items()}}


def test_the_newest_model_is_active_unless_it_is_held_back(api):
    project = with_vectors(api)
    project.patch("/clips", {"clips": [{"name": f"clip-{n:03}.wav", "split": "test"} for n in range(50)]})

    def train(settings):
        return project.get(f"/models/{project.run('/models', settings)['model']}")

    good, held = train(EMBEDDED), train(POOR | {"keep_better": True})
    assert not held["active"] and held["training"]["held_back"] and "keep_better" not in held["settings"]
    assert held["training"]["shortfall"]["earlier_macro_f1"] == pytest.approx(good["headline"]["macro_f1"])
    assert train(EMBEDDED | {"keep_better": True})["active"]
    unasked = train(POOR)
    assert unasked["active"] and unasked["training"]["shortfall"] == held["training"]["shortfall"]


def test_models_are_compared_on_what_they_share():
    earlier = {"consensus": scored(owl=0.9, toad=0.3)}
    with_gold = {"gold": scored(owl=0.1), "consensus": scored(owl=0.88, wren=0.1)}
    assert comparing.shared_reference([with_gold, earlier, with_gold]) == "consensus"
    assert comparing.shortfall(with_gold, earlier) is None
    assert comparing.shortfall({"consensus": scored(owl=0.8)}, earlier)["earlier_macro_f1"] == 0.9
    for unlike in ({}, {"consensus": scored(wren=0)}, {"consensus": scored(9, owl=0)}):
        assert comparing.shortfall(unlike, earlier) is None


def test_few_test_clips_show_only_a_wide_gap():
    earlier = {"consensus": scored(12, owl=0.89, positives=5)}
    assert comparing.shortfall({"consensus": scored(12, owl=0.7, positives=5)}, earlier) is None
    assert comparing.shortfall({"consensus": scored(12, owl=0.4, positives=5)}, earlier)["macro_f1"] == 0.4
