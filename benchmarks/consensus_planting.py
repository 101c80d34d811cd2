"""Plant rings of accounts, and people who turn random, among simulated and real annotators."""

from dataclasses import replace

import numpy as np

from benchmarks.consensus_simulation import Crowd, Shape
from earwitness_worker.consensus import Votes
from earwitness_worker.consensus.arrays import Bools, Marks

USUAL = Shape(annotators=40, per_clip=3, tags=8, prevalence=(0.3, 0.2, 0.1, 0.05), hit=0.8, careless=0.05)


def listen(truth: Bools, hit: float, alarm: float, single: bool, rng: np.random.Generator) -> Marks:
    """Under single choice, `hit` is the share of right answers, and the rest are any other tag."""
    if not single:
        return (rng.random(truth.shape) < np.where(truth, hit, alarm)).astype(np.int8)
    clips, tags = truth.shape
    choice = truth.argmax(1) + (rng.random(clips) > hit) * rng.integers(1, tags, clips)
    return np.eye(tags, dtype=np.int8)[choice % tags]


def source(kind: str, truth: Bools, single: bool, rng: np.random.Generator) -> Marks:
    chance = 1 / truth.shape[1] if single else 0.3
    hit = {"random": chance, "weak": chance + 0.4 * (1 - chance)}[kind]
    return listen(truth, hit, 0.3 if kind == "random" else 0.1, single, rng)


def joined(votes: Votes, answers: Marks, answered: Bools) -> Votes:
    """Add accounts, from their (accounts, clips, tags) answers and the clips that each answered."""
    who, clip = np.nonzero(answered)
    return Votes(
        np.append(votes.clip, clip),
        np.append(votes.annotator, who + votes.n_annotators),
        np.vstack([votes.answer, answers[who, clip]]),
        votes.n_clips,
        votes.n_annotators + len(answers),
        votes.single,
    )


def with_ring(
    votes: Votes,
    truth: Bools,
    size: int,
    kind: str = "random",
    *,
    share: float = 0.4,
    noise: float = 0.01,
    overlap: float = 1.0,
    seed: int = 0,
) -> Votes:
    """The ring has a `share` of the clips. Each member answers `overlap` of them, with `noise` of its own."""
    rng = np.random.default_rng([seed, 1])
    shared = source(kind, truth, votes.single, rng) == 1
    clips = rng.permutation(votes.n_clips) < round(share * votes.n_clips)
    answers = np.stack([listen(shared, 1 - noise, noise, votes.single, rng) for _ in range(size)])
    return joined(votes, answers, clips & (rng.random((size, votes.n_clips)) < overlap))


def with_experts(votes: Votes, truth: Bools, share: float = 0.4, seed: int = 0) -> Votes:
    """Add three near-perfect listeners, who all answer the same clips."""
    rng = np.random.default_rng([seed, 2])
    answers = np.stack([listen(truth, 0.98, 0.002, votes.single, rng) for _ in range(3)])
    return joined(votes, answers, np.tile(rng.random(votes.n_clips) < share, (3, 1)))


def over_time(shape: Shape, seed: int, *, turning: int = 0, harder: float = 0.0) -> tuple[Votes, Bools]:
    """Clips are answered in turn. The last third are `harder`, in logits, and the best annotator, who
    becomes number 0, answers their last `turning` at random."""
    crowd = Crowd(shape, seed)
    best = np.argmax(np.subtract(*crowd.true_rates()).mean(1))
    for trait in crowd.hit, crowd.false_alarm, crowd.careless:
        trait[[0, best]] = trait[[best, 0]]
    crowd.loudness[-shape.clips // 3 :] -= harder
    votes = crowd.votes()
    rows = np.flatnonzero(votes.annotator == 0)[::-1][:turning]
    votes.answer[rows] = source("random", crowd.truth[votes.clip[rows]], shape.single, crowd.rng)
    return replace(votes, time=votes.clip), crowd.truth
