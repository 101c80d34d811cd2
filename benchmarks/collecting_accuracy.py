"""Steer simulated annotators, or replay real ones, by the service's rules, against an even 5 a clip."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks import consensus_data, data_folder
from benchmarks.consensus_simulation import SHAPES, Crowd
from earwitness import gains
from earwitness.gains import Rates, Typical
from earwitness_worker.consensus import NOT_ASKED, Consensus, Votes, fit
from earwitness_worker.consensus.arrays import Bools, Integers, Marks
from earwitness_worker.consensus.outlook import chances, outlook, typical_of

SIMULATED = ("typical", "faint sounds", "balanced tags", "two answers a clip", "one tag", "single choice")
EVEN, FITS = 5, 4  # answers a clip; fits for each answer a clip


@dataclass(frozen=True)
class Pool:
    """Every answer that could be had, and the truth where it is known."""

    votes: Votes
    truth: Marks

    def wrong(self, fitted: Consensus) -> int:
        differs = (fitted.labels != self.truth) & (self.truth != NOT_ASKED)
        return int((differs.any(1) if self.votes.single else differs).sum())

    def even(self, rng: np.random.Generator) -> Votes:
        order = np.lexsort((rng.random(len(self.votes.clip)), self.votes.clip))
        return self.votes.rows(
            order[np.arange(len(order)) - self.votes.starts[self.votes.clip[order]] < EVEN]
        )


def simulated(name: str, seed: int, clips: int = 600, annotators: int = 30) -> Pool:
    shape = replace(SHAPES[name], clips=clips, annotators=annotators, careless=4 / 30)
    crowd = Crowd(replace(shape, tags=min(shape.tags, 6)), seed)
    clip, who = np.divmod(np.arange(clips * annotators), annotators)
    votes = Votes(clip, who, crowd.answers(clip, who), clips, annotators, shape.single)
    return Pool(votes, crowd.truth.astype(np.int8))


def replayed(name: str) -> Pool:
    if name == "relations":
        return Pool(*consensus_data.relations(data_folder.find("relations").parent))
    campaign, gold = consensus_data.single_choice(data_folder.find(f"single-choice/{name}"))
    return Pool(campaign.votes, gold)


def choose(worth, chance, answers: Integers, allowed: Bools, given: int, rates: Rates) -> int | None:
    """What `services/collecting/steering.py` does with its queue."""
    allowed = allowed & (worth >= gains.LEAST_GAIN)
    if gains.needs_overlap(given) and (allowed & (answers > 0)).any():
        allowed &= answers > 0
    if len(clips := np.flatnonzero(allowed)) > gains.SHORTLIST:
        clips = clips[np.argpartition(-worth[clips], gains.SHORTLIST)[: gains.SHORTLIST]]
    if len(clips) == 0:
        return None
    return clips[gains.pick(gains.worth(chance[clips], rates, answers[clips]), np.zeros(len(clips), int))]


def steered(
    pool: Pool, rng: np.random.Generator, per_clip: float = EVEN
) -> Iterator[tuple[Votes, Consensus]]:
    """Yield each fit. People arrive at random, as often as they have answers in the pool."""
    every, single = pool.votes, pool.votes.single
    row_of = np.full((every.n_annotators, every.n_clips), -1)
    row_of[every.annotator, every.clip] = np.arange(len(every.clip))
    typical = Typical.of(np.full((every.n_tags, 3), np.nan), single)
    chance, answers = np.tile(typical.prevalence, (every.n_clips, 1)), np.zeros(every.n_clips, int)
    worth, rates = gains.worth(chance, typical.rates, answers), [typical.rates] * every.n_annotators
    wanted, given, taken = [True] * every.n_annotators, np.zeros(every.n_annotators, int), []
    for fits in range(1, int(per_clip * FITS) + 1):
        for who in rng.choice(every.annotator, 5 * every.n_clips):
            if len(taken) >= fits * every.n_clips / FITS:
                break
            allowed = wanted[who] or (answers > 0) & (given[who] < gains.TRIAL_ANSWERS)  # one day's trial
            clip = choose(worth, chance, answers, (row_of[who] >= 0) & allowed, given[who], rates[who])
            if clip is not None:
                taken.append(row_of[who, clip])
                row_of[who, clip], given[who], answers[clip] = -1, given[who] + 1, answers[clip] + 1
                vote = every.answer[taken[-1:]]
                chance[clip] = gains.updated(chance[[clip]], np.zeros(1, int), vote, rates[who], single)
                worth[clip] = gains.worth(chance[clip], typical.rates, answers[clip])
        votes = every.rows(np.array(taken)).in_order()
        fitted = fit(votes)
        yield votes, fitted
        typical = typical_of(votes, fitted)
        chance = chances(votes, fitted, typical, np.arange(votes.n_clips))
        worth = gains.worth(chance, typical.rates, answers)
        rates = [Rates(*own).filled(typical.rates) for own in fitted.rates[:, 0].swapaxes(0, 1)]
        wanted = [
            gains.is_worth_asking(bool(f), own, typical) for f, own in zip(fitted.flags, rates, strict=True)
        ]


def curve(pool: Pool, rng: np.random.Generator) -> list[tuple[float, int, float, float]]:
    """At each fit: answers a clip, wrong labels, those expected among the known ones, and the forecast."""
    points, known = [], pool.truth != NOT_ASKED
    for votes, fitted in steered(pool, rng):
        found = outlook(votes, fitted)
        expected = found.wrong[known.any(1)].sum()
        if not (votes.single or known.all()):
            expected = np.abs(fitted.labels - chances(votes, fitted, found.typical, np.arange(len(known))))[
                known
            ].sum()
        points.append((len(votes.clip) / votes.n_clips, pool.wrong(fitted), expected, found.saving))
    return points


def report(name: str, pools: list[Pool], seeds: list[int]) -> str:
    rngs = [np.random.default_rng(seed) for seed in seeds]
    even = np.mean(
        [pool.wrong(fit(pool.even(rng))) for pool, rng in zip(pools, rngs, strict=True) for _ in range(4)]
    )
    curves = np.array([curve(pool, rng) for pool, rng in zip(pools, rngs, strict=True)])
    answers, wrong, expected, saving = curves.mean(0).T
    lasting = np.maximum.accumulate(wrong[::-1])  # a lucky dip does not count
    needed = f"{np.interp(even, lasting, answers[::-1]) / EVEN:.0%}" if wrong[-1] <= even else "not reached"
    late, start, at = slice(2 * FITS - 1, None), 2 * FITS - 1, int(3.5 * FITS) - 1
    miss = np.mean(np.abs(curves[:, late, 2] / curves[:, late, 1].clip(1) - 1))
    bought = wrong[start] - np.interp(
        answers[start] + gains.FORECAST / pools[0].votes.n_clips, answers, wrong
    )
    forecast = f"{saving[start]:.0f} ({bought:.0f})" if (pools[0].truth != NOT_ASKED).all() else ""
    figures = (
        f"{even:.0f} | {wrong[at]:.0f} | {needed} | {(expected[late] / wrong[late]).mean():.2f} | {miss:.0%}"
    )
    return f"| {name} | {figures} | {forecast} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[*SIMULATED, "relations", "dog", "rte"])
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(8)))
    arguments = parser.parse_args()
    print("| Set | Even 5 | Steered 3.5 | Needed | Expected over true | Mean miss | Forecast (real) |")
    for name in arguments.sets:
        seeds = arguments.seeds
        pools = [simulated(name, seed) for seed in seeds] if name in SHAPES else [replayed(name)] * len(seeds)
        print(report(name, pools, seeds), flush=True)


if __name__ == "__main__":
    main()
