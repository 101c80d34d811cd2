"""Every setup against the truth: on soundscape folders, ESC-10 and the music features."""

from pathlib import Path

import numpy as np

from benchmarks.data_folder import find
from benchmarks.training_data import embedded, map_and_f1, options, read_campaign, train_on_vectors
from earwitness_worker.tagging.campaign import Campaign
from earwitness_worker.tagging.settings import SETUPS

MUSIC_SEEDS = range(5)


def soundscape_scores(campaign: Campaign) -> dict[str, tuple[float, ...]]:
    """mAP, macro-F1 at the chosen thresholds, and macro-F1 at 0.5."""
    runs = {setup: train_on_vectors(campaign, setup=setup) for setup in SETUPS}
    runs["the truth"] = train_on_vectors(campaign, use_gold=True)
    assert campaign.vectors is not None
    test, scores = np.array(campaign.splits) == "test", {}
    for name, run in runs.items():
        ticked, truth = run.tagger.score(campaign.vectors[test]) >= 0.5, campaign.gold[test] == 1
        fixed = np.mean(2 * (ticked & truth).sum(0) / (ticked.sum(0) + truth.sum(0)))
        scores[name] = (*map_and_f1(run), fixed)
    return scores


def top_tag_accuracy(campaign: Campaign, setup: str) -> float:
    assert campaign.vectors is not None
    test = np.array(campaign.splits) == "test"
    scores = train_on_vectors(campaign, setup=setup).tagger.score(campaign.vectors[test])
    return float(np.mean(scores.argmax(1) == campaign.gold[test].argmax(1)))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("soundscapes", type=Path, nargs="*", help="folders from make_soundscapes.py")
    arguments = parser.parse_args()
    if runs := [soundscape_scores(embedded(folder, arguments.work)) for folder in arguments.soundscapes]:
        means = {name: np.mean([run[name] for run in runs], 0) for name in runs[0]}
        print("soundscapes: mAP, macro-F1, macro-F1 at 0.5; then each folder's mAP")
        for name, mean in means.items():
            print(f"{name:10}", *(f"{x:.3f}" for x in mean), " ", *(f"{run[name][0]:.3f}" for run in runs))
        best = max(set(SETUPS) - {"joint"}, key=lambda setup: means[setup][0])
        print(f"joint's mAP is {means['joint'][0] - means[best][0]:+.3f} from that of {best}", flush=True)

    esc10 = embedded(find("esc10"), arguments.work)
    music = read_campaign(find("music-features"), single=True)
    print("accuracy: ESC-10's top tag; music's mean, lowest and highest over seeds")
    for setup in SETUPS:
        each = [train_on_vectors(music, setup=setup, seed=seed) for seed in MUSIC_SEEDS]
        found = [run.metrics["test"]["gold"]["accuracy"] for run in each]
        figures = top_tag_accuracy(esc10, setup), np.mean(found), min(found), max(found)
        print(f"{setup:10}", *(f"{x:.3f}" for x in figures), flush=True)


if __name__ == "__main__":
    main()
