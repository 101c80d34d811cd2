"""What the kernel adds to `joint`: each set with and without it."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torchaudio.transforms import MFCC

from benchmarks.data_folder import find
from benchmarks.training_data import embedded, options, read_campaign, train_on_vectors
from earwitness import audio
from earwitness_worker.tagging.campaign import MAX_SECONDS, Campaign
from earwitness_worker.tagging.fitting import trainers

RATE = 16_000


def score(campaign: Campaign, seed: int) -> float:
    found = train_on_vectors(campaign, seed=seed).metrics["test"]["gold"]
    return found["accuracy"] if campaign.votes.single else found["map"]["value"]


def compare(name: str, campaign: Campaign, seeds: int = 5) -> None:
    with patch.object(trainers, "_FEW_DIMENSIONS", 0):
        without = np.array([score(campaign, seed) for seed in range(seeds)])
    gain = np.array([score(campaign, seed) for seed in range(seeds)]) - without
    error = gain.std(ddof=1) / seeds**0.5
    print(f"{name}: {without.mean():.3f} without, {gain.mean():+.3f} ± {error:.3f} with", flush=True)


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


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("soundscapes", type=Path, help="a folder from make_soundscapes")
    arguments = parser.parse_args()
    music, esc10 = read_campaign(find("music-features"), single=True), embedded(find("esc10"), arguments.work)
    esc10 = replace(esc10, votes=replace(esc10.votes, single=True), splits=[None] * len(esc10.splits))
    scapes = embedded(arguments.soundscapes, arguments.work)

    compare("music", music)
    compare("ESC-10, MFCC", mfcc_statistics(esc10, find("esc10")))
    compare("ESC-10, whisper", principal_components(esc10))
    compare("soundscapes, MFCC", mfcc_statistics(scapes, arguments.soundscapes), seeds=3)
    compare("soundscapes, whisper", principal_components(scapes), seeds=3)


if __name__ == "__main__":
    main()
