"""Wrong labels on the soundscapes' training clips with the audio's help, beside CROWDLAB and Dawid-Skene."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from benchmarks.consensus_peers import crowdkit_dawid_skene
from benchmarks.training_data import NO_AUDIO, embedded, options
from earwitness_worker.consensus import Votes, fit
from earwitness_worker.tagging.audio_consensus import fit_with_audio
from earwitness_worker.tagging.campaign import Campaign, Floats, Mask
from earwitness_worker.tagging.fitting.features import PcaFeatures
from earwitness_worker.tagging.runtime import Runtime


def crowdlab(votes: Votes, features: Floats, start: Mask) -> Mask:
    """Per tag, on out-of-fold probabilities from a classifier that learned the labels in `start`."""
    labels = np.empty_like(start)
    for tag in range(votes.n_tags):
        table = np.full((votes.n_clips, votes.n_annotators), np.nan)
        table[votes.clip, votes.annotator] = votes.answer[:, tag]
        chances = cross_val_predict(LogisticRegression(C=9), features, start[:, tag], method="predict_proba")
        result = get_label_quality_multiannotator(
            pd.DataFrame(table),
            chances,
            return_detailed_quality=False,
            return_annotator_stats=False,
            verbose=False,
        )
        labels[:, tag] = result["label_quality"]["consensus_label"]
    return labels


def wrong_labels(campaign: Campaign) -> dict[str, int]:
    assert campaign.vectors is not None
    clips = campaign.splits.count("train")  # they come first
    votes = replace(campaign.votes.rows(campaign.votes.clip < clips), n_clips=clips)
    vectors, gold, blank = campaign.vectors[:clips], campaign.gold[:clips], [None] * clips

    def informed(vectors: Floats) -> Mask:
        training = Campaign(campaign.tags, votes, gold, [*blank], [*blank], [*blank], vectors)
        return fit_with_audio(
            training, backbone="embeddings", use_gold=False, library=NO_AUDIO, runtime=Runtime()
        ).labels

    labels = {method: fit(votes, method).labels for method in ("majority", "mace")}
    labels["Dawid-Skene"] = crowdkit_dawid_skene(votes)[0] > 0.5
    features = PcaFeatures(list(vectors[:, None]), seed=0).rows.numpy()
    labels |= {f"CROWDLAB from {name}": crowdlab(votes, features, start) for name, start in labels.items()}
    labels["dawid-skene, our own"] = fit(votes, "dawid-skene").labels
    labels["votes alone"] = fit(votes).labels
    labels["with audio"] = informed(vectors)
    labels["with shuffled audio"] = informed(np.random.default_rng(0).permutation(vectors))
    return {name: int((found != gold).sum()) for name, found in labels.items()}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("soundscapes", type=Path, nargs="+", help="folders from make_soundscapes.py")
    arguments = parser.parse_args()
    runs = [wrong_labels(embedded(folder, arguments.work)) for folder in arguments.soundscapes]
    for name in runs[0]:
        print(f"{name:26}", *(f"{run[name]:6}" for run in runs))


if __name__ == "__main__":
    main()
