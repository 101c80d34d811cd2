"""Does the crowd layer hold up with one tag and thousands of annotators?

The soundscapes keep their audio and five answers a clip, and get new simulated annotators.
"""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.make_soundscapes import PREVALENCE, QUIETEST_DB, TAGS, simulate_votes
from benchmarks.training_data import embedded, map_and_f1, options, train_on_vectors
from earwitness_worker.consensus import Votes
from earwitness_worker.tagging.campaign import Campaign

SETUPS = ("baseline", "raw", "crowd", "joint")
PER_CLIP = 5


def one_tag(campaign: Campaign, seed: int, tag: str, pool: int) -> Campaign:
    # The generator does not write the events' gains, so its draws are repeated.
    audio_rng, vote_rng = np.random.default_rng(seed).spawn(2)
    truth = audio_rng.random(campaign.gold.shape) < list(PREVALENCE.values())
    gains = audio_rng.uniform(QUIETEST_DB, 0, truth.shape)
    column = [TAGS.index(tag)]
    if (truth[:, column] != campaign.gold[:, [campaign.tags.index(tag)]]).any():
        raise SystemExit("Give the soundscape folders in the order of their seeds, from 0.")
    who, ticks = simulate_votes(truth, gains, pool, PER_CLIP, vote_rng)
    clip = np.repeat(np.arange(len(truth), dtype=np.int32), PER_CLIP)
    votes = Votes(clip, who.ravel(), ticks[..., column].reshape(-1, 1), len(truth), pool)
    return replace(campaign, tags=[tag], votes=votes, gold=truth[:, column].astype(np.int8))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("soundscapes", type=Path, nargs="+", help="folders made with seeds 0, 1, ...")
    parser.add_argument("--tags", nargs="+", default=["clock tick", "dog bark"])
    parser.add_argument("--annotators", type=int, nargs="+", default=[100, 1000, 10_000])
    arguments = parser.parse_args()
    campaigns = [embedded(folder, arguments.work) for folder in arguments.soundscapes]
    print("average precision / F1 against the truth:", *SETUPS)
    for tag, pool in product(arguments.tags, arguments.annotators):
        each = [one_tag(campaign, seed, tag, pool) for seed, campaign in enumerate(campaigns)]
        means = [
            np.mean([map_and_f1(train_on_vectors(one, setup=setup)) for one in each], 0) for setup in SETUPS
        ]
        print(f"{tag:12}{pool:7}", *(f"  {precision:.3f} / {f1:.3f}" for precision, f1 in means), flush=True)


if __name__ == "__main__":
    main()
