"""One model's test scores against each reference, when only the scoring knows the truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.training_data import embedded, options, train_on_vectors
from earwitness_worker.tagging.campaign import UNKNOWN


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("soundscapes", type=Path, help="a folder from make_soundscapes.py")
    arguments = parser.parse_args()
    campaign = embedded(arguments.soundscapes, arguments.work)
    hidden = replace(campaign, gold=np.full_like(campaign.gold, UNKNOWN), scored_gold=campaign.gold)
    print("macro precision, recall and F1; mAP")
    for name, scores in train_on_vectors(hidden).metrics["test"].items():
        print(f"{name:10}", *(f"{x:.2f}" for x in (*scores["macro"].values(), scores["map"]["value"])))


if __name__ == "__main__":
    main()
