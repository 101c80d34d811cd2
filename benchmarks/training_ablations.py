"""What the kernel and the allowance for shared mistakes add to `joint`, each with and without."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torchaudio.transforms import MFCC

from benchmarks.data_folder import find
from benchmarks.training_data import embedded, options, read_campaign, train_on_vectors
from earwitness import audio
from earwitness_worker.consensus import Votes
from earwitness_worker.tagging import setups
from earwitness_worker.tagging.campaign import MAX_SECONDS, Campaign
from earwitness_worker.tagging.fitting import trainers

WITHOUT = {
    "kernel": patch.object(trainers, "_FEW_DIMENSIONS", 0),
    "allowance": patch.object(setups, "allow_for_shared_mistakes", lambda logits, evidence, gold: evidence),
}
RATE, ANNOTATORS, PER_CLIP, SHARE_MISHEARD = 16_000, 30, 3, 0.3


def score(campaign: Campaign, seed: int) -> float:
    found = train_on_vectors(campaign, seed=seed).metrics["test"]["gold"]
    return found["accuracy"] if campaign.votes.single else found["map"]["value"]


def compare(part: str, name: str, campaign: Campaign | Callable[[int], Campaign], seeds: int = 5) -> None:
    each = [campaign(seed) if callable(campaign) else campaign for seed in range(seeds)]
    with WITHOUT[part]:
        without = np.array(list(map(score, each, range(seeds))))
    gain = np.array(list(map(score, each, range(seeds)))) - without
    error = gain.std(ddof=1) / seeds**0.5
    print(f"{part}, {name}: {without.mean():.3f} without, {gain.mean():+.3f} ± {error:.3f} with", flush=True)


def principal_components(campaign: Campaign) -> Campaign:
    rows = torch.from_numpy(campaign.vectors)
    rows = (rows - rows.mean(0)) / rows.std(0).clamp_min(1e-9)
    torch.manual_seed(0)
    return replace(campaign, vectors=(rows @ torch.svd_lowrank(rows, 128)[2]).numpy())


def mfcc_statistics(campaign: Campaign, folder: Path) -> Campaign:
    transform, rows = MFCC(RATE, 30, melkwargs={"n_fft": 512, "n_mels": 40}), []
    for key in campaign.audio:
        with (folder / "audio" / str(key)).open("rb") as file:
            frames = transform(torch.from_numpy(np.concatenate(list(audio.stream(file, RATE, MAX_SECONDS)))))
        steps = frames.diff()
        rows.append(torch.cat([frames.mean(1), frames.std(1), steps.abs().mean(1), steps.std(1)]))
    return replace(campaign, vectors=torch.stack(rows).numpy())


def misled_crowd(campaign: Campaign, by_sound: bool, seed: int) -> Campaign:
    """In each pair of tags, all mishear some of the first's clips: any, or those most like the second."""
    rng, truth, tags = np.random.default_rng(seed), campaign.gold.argmax(1), len(campaign.tags)
    heard = truth.copy()
    rows = (campaign.vectors - campaign.vectors.mean(0)) / (campaign.vectors.std(0) + 1e-9)
    for tag, other in rng.permutation(tags).reshape(-1, 2):
        clips = np.flatnonzero(truth == tag)
        distance = -rows[clips] @ rows[truth == other].mean(0) if by_sound else rng.random(len(clips))
        heard[clips[distance.argsort()[: round(SHARE_MISHEARD * len(clips))]]] = other
    clip = np.repeat(np.arange(len(truth), dtype=np.int32), PER_CLIP)
    who = np.concatenate([rng.choice(ANNOTATORS, PER_CLIP, replace=False) for _ in truth]).astype(np.int32)
    listens = rng.random(len(clip)) < rng.uniform(0.5, 0.95, ANNOTATORS)[who]
    answers = np.eye(tags, dtype=np.int8)[np.where(listens, heard[clip], rng.integers(tags, size=len(clip)))]
    return replace(campaign, votes=Votes(clip, who, answers, len(truth), ANNOTATORS, single=True))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("soundscapes", type=Path, help="a folder from make_soundscapes")
    arguments = parser.parse_args()
    music, esc10 = read_campaign(find("music-features"), single=True), embedded(find("esc10"), arguments.work)
    esc10 = replace(esc10, votes=replace(esc10.votes, single=True), splits=[None] * len(esc10.splits))
    scapes = embedded(arguments.soundscapes, arguments.work)

    compare("kernel", "music", music)
    compare("kernel", "ESC-10, MFCC", mfcc_statistics(esc10, find("esc10")))
    compare("kernel", "ESC-10, whisper", principal_components(esc10))
    compare("kernel", "soundscapes, MFCC", mfcc_statistics(scapes, arguments.soundscapes), seeds=3)
    compare("kernel", "soundscapes, whisper", principal_components(scapes), seeds=3)
    compare("allowance", "music", music)
    compare("allowance", "ESC-10", esc10)
    compare("allowance", "ESC-10, misheard at random", partial(misled_crowd, esc10, False))
    compare("allowance", "ESC-10, misheard by sound", partial(misled_crowd, esc10, True))


if __name__ == "__main__":
    main()
