"""Score every method and the peers on data with known truth. No method sees the gold."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import consensus_data as data
from benchmarks.consensus_peers import crowdkit_dawid_skene, reference_mace
from benchmarks.data_folder import find
from earwitness_worker.consensus import METHODS, Votes, fit
from earwitness_worker.consensus.arrays import Floats


def tag_by_tag(votes: Votes, method: Callable[[Votes], Floats]) -> Floats:
    return np.column_stack(
        [method(replace(votes, answer=votes.answer[:, [tag]])) for tag in range(votes.n_tags)]
    )


def answers(votes: Votes, jar: Path | None) -> dict[str, Floats]:
    """Each method's probabilities, or its labels for single choice, where its own rule breaks ties."""
    fits = {method: fit(votes, method) for method in METHODS}
    found = {name: each.labels * 1.0 if votes.single else each.probabilities for name, each in fits.items()}
    found["Crowd-Kit Dawid-Skene"] = crowdkit_dawid_skene(votes)[0]
    if not votes.single:
        found["mace, a run per tag"] = tag_by_tag(votes, lambda one: fit(one, "mace").probabilities)
    if jar:
        found["reference MACE"] = reference_mace(votes, jar)[0]
    if jar and not votes.single:
        found["reference MACE, a run per tag"] = tag_by_tag(votes, lambda one: reference_mace(one, jar)[0])
    return found


def show(columns: dict[str, dict[str, str]]) -> None:
    print("\n| |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for method in next(iter(columns.values())):
        print(f"| {method} |", " | ".join(column[method] for column in columns.values()), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soundscapes", type=Path, nargs="*", default=[], help="generated campaigns")
    parser.add_argument("--jar", type=Path, help="the reference MACE.jar")
    options = parser.parse_args()

    sets = data.multi_label(find("sonyc").parent)
    sets |= {folder.name: data.soundscapes(folder) for folder in options.soundscapes}
    columns: dict[str, dict[str, str]] = {name: {} for name in sets}
    for name, (votes, gold) in sets.items():
        for method, probabilities in answers(votes, options.jar).items():
            columns[name][method] = "{:,} ({:.4f})".format(*data.wrong_and_brier(probabilities, gold))
    show(columns)

    scores: dict[str, dict[str, float]] = {}
    for name in data.SINGLE_CHOICE:
        folder = find("single-choice") / name
        campaign, gold = data.single_choice(folder)
        found = answers(campaign.votes, options.jar)
        scores[name] = {method: data.accuracy(labels, gold) for method, labels in found.items()}
        if (folder / "mace-labels.csv").exists():
            competence = fit(campaign.votes, "mace").competence
            equal, correlation = data.match_with_reference(folder, campaign, found["mace"], competence)
            print(f"mace on {name}: {equal:.1%} of labels equal; competences correlate at {correlation:.6f}")
    scores["mean"] = {method: float(np.mean([row[method] for row in scores.values()])) for method in found}
    show({name: {method: f"{score:.4f}" for method, score in row.items()} for name, row in scores.items()})


if __name__ == "__main__":
    main()
