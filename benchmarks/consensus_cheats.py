"""How well are planted rings and changes found, what do they still cost, and who is flagged wrongly?"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.consensus_data import SINGLE_CHOICE, single_choice, sonyc
from benchmarks.consensus_planting import USUAL, over_time, with_experts, with_ring
from benchmarks.consensus_simulation import SHAPES, Crowd
from benchmarks.consensus_speed import LARGE, fresh_fit, seconds
from benchmarks.data_folder import find
from earwitness_worker.consensus import NOT_ASKED, Votes, fit
from earwitness_worker.consensus.annotators.screening import screen
from earwitness_worker.consensus.arrays import Bools, Marks

CROWDS = {
    "multi-label": USUAL,
    "faint sounds": replace(SHAPES["faint sounds"], annotators=40),
    "good annotators": replace(SHAPES["good annotators"], annotators=40),
    "single choice": replace(USUAL, single=True),
    "single, two tags": replace(USUAL, single=True, tags=2),
}
SIZES, KINDS = (2, 3, 5, 20), ("random", "weak")


def campaigns(seeds: list[int], data: Path) -> dict[str, list[tuple[Votes, Bools, Marks]]]:
    """Votes, what a planted listener hears, and the gold to score on."""
    found = {}
    for name, shape in CROWDS.items():
        crowds = [Crowd(shape, seed) for seed in seeds]
        found[name] = [(crowd.votes(), crowd.truth, crowd.truth.astype(np.int8)) for crowd in crowds]
    if data.exists():
        votes, gold = sonyc(data, "coarse")
        found["SONYC coarse"] = [(votes, np.where(gold < 0, fit(votes).labels, gold == 1), gold)] * len(seeds)
    return found


def wrong(votes: Votes, gold: Marks) -> int:
    return int(((fit(votes).labels != gold) & (gold != NOT_ASKED)).sum()) // (1 + votes.single)


def errors(seeds: list[int], data: Path) -> None:
    print("Wrong labels with a ring of", (1, *SIZES))
    for (name, runs), kind in product(campaigns(seeds, data).items(), KINDS):
        counts = [
            [wrong(with_ring(votes, truth, size, kind, seed=seed), gold) for size in (1, *SIZES)]
            for seed, (votes, truth, gold) in zip(seeds, runs, strict=True)
        ]
        print(f"| {name} | {kind} |", " | ".join(f"{mean:.0f}" for mean in np.mean(counts, 0)), "|")


def flagged(seeds: list[int], data: Path) -> None:
    print("Members flagged: 30 shared answers, 10% noise, half overlap; then honest people, with experts")
    for name, runs in campaigns(seeds, data).items():
        cases = {"share": 30 / runs[0][0].n_clips}, {"noise": 0.1}, {"overlap": 0.5}
        members, honest = [], []
        for (seed, (votes, truth, _)), size, kind in product(zip(seeds, runs, strict=True), SIZES, KINDS):
            crowd = with_experts(votes, truth, share=0.02 * size, seed=seed + size)
            planted = (with_ring(crowd, truth, size, kind, seed=seed + size, **case) for case in cases)
            found = np.array([screen(each).ring >= 0 for each in planted])
            members.append(found[:, -size:].mean(1))
            honest += found[:, :-size].ravel().tolist()
        shares = " | ".join(f"{share:.0%}" for share in np.mean(members, 0))
        print(f"| {name} | {shares} | {sum(honest)} of {len(honest):,} |")
    if data.exists():
        real = {f"SONYC {level}": sonyc(data, level)[0] for level in ("coarse", "fine")}
        real |= {name: single_choice(data / "single-choice" / name)[0].votes for name in SINGLE_CHOICE}
        for name, votes in real.items():
            print(f"{name}: {(screen(votes).ring >= 0).sum()} of {votes.n_annotators}")


def changes(seeds: list[int], data: Path) -> None:
    print("Flagged: turned random for 80 answers; steady; steady while clips get 1 and 2 logits harder")
    for name, crowd in CROWDS.items():
        shape, runs = replace(crowd, annotators=20), [100 * seed + run for seed in seeds for run in range(15)]
        turned, *harder = (
            ~np.isnan([screen(over_time(shape, run, **case)[0]).changed_at for run in runs])
            for case in ({"turning": 80}, {"harder": 1}, {"harder": 2})
        )
        steady = " | ".join(f"{found.mean():.1%}" for found in (turned[:, 1:], *harder))
        print(f"| {name} | {turned[:, 0].mean():.0%} | {steady} |")


def speed(seeds: list[int], data: Path) -> None:
    """Processor seconds, with times and a ring of five."""
    shapes = {
        "19,650 answers": replace(SHAPES["faint sounds"], clips=3930, annotators=133),
        "1,000 people answer the same 100 clips": replace(USUAL, clips=100, annotators=1000, per_clip=1000),
        "a million answers": LARGE,
    }
    for name, shape in shapes.items():
        crowd = Crowd(shape, seeds[0])
        votes = with_ring(crowd.votes(), crowd.truth, 5, share=min(600 / shape.clips, 1)).in_order()
        votes, repeats = replace(votes, time=votes.clip), 1 if shape is LARGE else 5
        screening = seconds(lambda votes=votes: screen(replace(votes)).counted(), repeats)
        whole = seconds(lambda votes=votes: fresh_fit(votes, "hierarchical"), repeats)
        print(f"{name}: {screening:.3f} s of the fit's {whole:.3f} s", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (errors, flagged, changes, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, nargs="+", default=[21, 22, 23])
    options = parser.parse_args()
    parts[options.part](options.seeds, find("sonyc").parent)


if __name__ == "__main__":
    main()
