"""Wrong labels with a tree of tags and without, on SONYC and on simulated campaigns."""

import argparse
import time
from dataclasses import replace

import numpy as np

from benchmarks.consensus_data import wrong_and_brier
from benchmarks.data_folder import find
from benchmarks.tree_crowds import SHAPES, simulate, sonyc_together
from earwitness.tag_tree import Tree
from earwitness_worker.consensus import METHODS, NOT_ASKED, Votes, fit_labels
from earwitness_worker.consensus.arrays import Floats, Marks

WAYS = ("Levels apart", "Together, flat", "With the tree")


def three_ways(votes: Votes, tree: Tree, method: str) -> list[Floats]:
    apart = np.zeros((votes.n_clips, votes.n_tags))
    for tags in tree.levels(votes.n_tags):
        if (votes.answer[:, tags] != NOT_ASKED).any():
            apart[:, tags] = fit_labels(replace(votes, answer=votes.answer[:, tags]), method).probabilities
    together = [fit_labels(each, method).probabilities for each in (votes, votes.under(tree))]
    return [np.nan_to_num(chances) for chances in (apart, *together)]


def row(name: str, campaigns: list[tuple[Votes, Marks, Tree]], method: str) -> str:
    """Each cell has the wrong labels, the Brier score, and the clips with a child but not its parent."""
    totals = np.zeros((len(WAYS), 3))
    for votes, gold, tree in campaigns:
        for total, chances in zip(totals, three_ways(votes, tree, method), strict=True):
            wrong, brier = wrong_and_brier(chances, gold)
            total += (
                wrong,
                brier / len(campaigns),
                (tree.raised(chances > 0.5) != (chances > 0.5)).any(1).sum(),
            )
    cells = [f"{wrong:,.0f} ({brier:.4f}); {clips:,.0f}" for wrong, brier, clips in totals]
    return f"| {name} | {' | '.join(cells)} | {totals[2, 0] / totals[:2, 0].min() - 1:+.1%} |"


def seconds(votes: Votes, tree: Tree) -> float:
    start = time.process_time()
    fit_labels(votes.under(tree))
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", choices=METHODS, default="hierarchical", help="for the simulations")
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
    arguments = parser.parse_args()
    print(f"| | {' | '.join(WAYS)} | Against the better |\n|---|---|---|---|---|")
    for method in METHODS:
        print(row(f"SONYC, `{method}`", [sonyc_together(find("sonyc").parent)], method), flush=True)
    for name, shape in SHAPES.items() if arguments.seeds else ():
        campaigns = [simulate(shape, seed) for seed in arguments.seeds]
        print(row(name.capitalize(), campaigns, arguments.method), flush=True)
    for clips in (5_000, 50_000):
        votes, _, tree = simulate(replace(SHAPES["three levels, can't tell"], clips=clips), 1)
        print(
            f"{len(votes.clip):,} answers: {seconds(votes, Tree()):.1f} s flat, {seconds(votes, tree):.1f} s"
        )


if __name__ == "__main__":
    main()
