"""The packs' models are all linear. The release trained this one on points inside and outside a circle."""

from pathlib import Path

import pytest

from earwitness_worker.tagging.tagger import Tagger


def test_a_model_with_a_kernel_gives_the_same_scores():
    tagger = Tagger.load(Path(__file__).with_name("1b95e66-kernel.safetensors"))
    scores = [found["scores"]["tag 0"] for found in tagger.predict_vectors([[0, 0], [1, 0.5], [-2, 1]])]
    assert len(tagger.head.landmarks)
    assert scores == pytest.approx([0.97760, 0.66752, 0.08432], abs=1e-4)
