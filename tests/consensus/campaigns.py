"""Small campaigns: written out, simulated, or drawn by hypothesis."""

import numpy as np
from hypothesis import strategies as st

from benchmarks.consensus_simulation import Crowd, Shape
from earwitness_worker.consensus import METHODS, Votes

ALL_METHODS = list(METHODS)


def table(answers, single=False):
    """Votes from an array of (clips, annotators, tags). An answer with nothing asked is left out."""
    answers = np.asarray(answers, np.int8)
    clip, annotator = np.nonzero((answers >= 0).any(2))
    return Votes(clip, annotator, answers[clip, annotator], *answers.shape[:2], single)


def simulated(seed=0, **shape):
    crowd = Crowd(Shape(**{"clips": 300, "annotators": 20, **shape}), seed)
    return crowd, crowd.votes()


def hears(truth, hit, false_alarm, rng):
    return rng.random(truth.shape) < np.where(truth, hit, false_alarm)


@st.composite
def campaigns(draw):
    """Votes and gold with gaps of every kind: clips, annotators and tags that have nothing."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    clips, annotators, tags = draw(st.integers(1, 8)), draw(st.integers(1, 5)), draw(st.integers(1, 4))
    single, gaps = draw(st.booleans()), draw(st.sampled_from([0, 0.3, 0.8]))
    shape = clips, annotators + 1, tags  # the last annotator supplies the gold
    answers = (rng.random(shape) < draw(st.sampled_from([0, 0.3, 0.5, 1]))).astype(np.int8)
    if single:
        answers = np.eye(tags, dtype=np.int8)[rng.integers(tags, size=shape[:2])]
    first = answers[0, 0].copy()
    answers[(rng.random(shape) < gaps) & ~(single & (answers == 1))] = -1
    answers[rng.random(shape[:2]) < gaps] = -1
    answers[0, 0] = first
    gold = np.where(rng.random((clips, 1)) < draw(st.sampled_from([0, 0.4])), answers[:, -1], -1)
    return table(answers[:, :-1], single), gold
