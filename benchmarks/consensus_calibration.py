"""Are the probabilities honest where simulated annotators err together, in ways that no method assumes?"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.consensus_simulation import Crowd, Shape
from earwitness_worker.consensus import Votes, fit
from earwitness_worker.consensus.arrays import Bools, Floats, Integers, Marks, sigmoid

BINS = (0, 0.01, 0.1, 0.3, 0.7, 0.9, 0.99, 1)


def independent(crowd: Crowd, votes: Votes) -> Marks:
    return votes.answer


def mix_ups(crowd: Crowd, votes: Votes) -> Marks:
    """Tags come in pairs, and a quarter of the answers take one for the other."""
    return _swapped(crowd, votes, np.full((votes.n_clips, votes.n_tags // 2), 0.25))


def ambiguous_clips(crowd: Crowd, votes: Votes) -> Marks:
    """The same on average, but most clips are clear, and some divide or fool the crowd."""
    return _swapped(crowd, votes, crowd.rng.beta(0.5, 1.5, (votes.n_clips, votes.n_tags // 2)))


def lookalikes(crowd: Crowd, votes: Votes) -> Marks:
    """Some clips hold a sound that resembles a tag, and draws ticks from everyone."""
    lure = sigmoid(crowd.rng.normal(-4.5, 1.8, crowd.truth.shape))
    lured = crowd.rng.random(votes.answer.shape) < lure[votes.clip]
    if not votes.single:
        return np.asarray(votes.answer | lured)
    choice: Integers = (2 * lured + votes.answer + crowd.rng.random(lured.shape)).argmax(1)
    return np.eye(votes.n_tags, dtype=np.int8).take(choice, 0)


def copying(crowd: Crowd, votes: Votes) -> Marks:
    """Three annotators in ten collude: on each clip, all give the answer of the first of them."""
    ring = np.flatnonzero(votes.annotator % 10 < 3)
    answer = votes.answer.copy()
    answer[ring] = answer[ring[np.searchsorted(votes.clip[ring], votes.clip[ring])]]
    return answer


def _swapped(crowd: Crowd, votes: Votes, chance: Floats) -> Marks:
    swap = crowd.rng.random(chance[votes.clip].shape) < chance[votes.clip]
    return np.where(swap.repeat(2, 1), votes.answer[:, np.arange(votes.n_tags) ^ 1], votes.answer)


Fault = Callable[[Crowd, Votes], Marks]
FAULTS: tuple[Fault, ...] = (independent, mix_ups, ambiguous_clips, lookalikes, copying)


def campaign(fault: Fault, per_clip: int, single: bool, seed: int, clips: int = 1000) -> tuple[Votes, Bools]:
    shape = Shape(clips, per_clip=per_clip, prevalence=(0.25, 0.2, 0.15, 0.05), hit=0.8, single=single)
    crowd = Crowd(shape, seed)
    votes = crowd.votes()
    return replace(votes, answer=fault(crowd, votes)), crowd.truth


def idle_tags(seed: int, per_clip: int = 20) -> tuple[Votes, Bools]:
    """Half of the tags are never there, though some clips tempt people to tick them."""
    prevalence = (0.3, 0.2, 0.1, 0.05, 0, 0, 0, 0)
    crowd = Crowd(Shape(500, 60, per_clip, 8, prevalence, hit=0.75, false_alarm=0.005), seed)
    votes = crowd.votes()
    lure = sigmoid(crowd.rng.normal([-5, -5, -5, -5, -3.2, -3.8, -4.4, -5], 1, crowd.truth.shape))
    lured = crowd.rng.random(votes.answer.shape) < lure[votes.clip]
    return replace(votes, answer=votes.answer | lured), crowd.truth


def log_loss(chance: Floats, truth: Bools) -> float:
    return float(-np.log(np.where(truth, chance, 1 - chance).clip(1e-9)).mean())


def reliability(chance: Floats, truth: Bools) -> list[tuple[int, float, float]]:
    """For each bin of probability: its labels, their mean probability, and the share that is true."""
    bins = np.digitize(chance, BINS[1:-1])
    members = (bins == each for each in np.unique(bins))
    return [(int(inside.sum()), chance[inside].mean(), truth[inside].mean()) for inside in members]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument("--answers", type=int, nargs="+", default=[5, 14, 50], help="per clip")
    options = parser.parse_args()

    print("Log loss of hierarchical (dawid-skene) at", options.answers, "answers a clip")
    for single in False, True:
        pooled = []
        for fault in FAULTS:
            cells = []
            for per_clip in options.answers:
                losses = []
                for votes, truth in (campaign(fault, per_clip, single, seed) for seed in options.seeds):
                    found = [fit(votes, method).probabilities for method in ("hierarchical", "dawid-skene")]
                    losses.append([log_loss(chance, truth) for chance in found])
                    pooled.append((found[0], truth))
                cells.append("{:.3f} ({:.3f})".format(*np.mean(losses, 0)))
            print(f"| {'single, ' * single}{fault.__name__} |", " | ".join(cells), "|", flush=True)
        for row in reliability(*map(np.concatenate, zip(*pooled, strict=True))):
            print("{:,} labels with a mean probability of {:.4f}: {:.4f} are true".format(*row))


if __name__ == "__main__":
    main()
