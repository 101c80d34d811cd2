"""Fine-tune PaSST on a few short real clips, and measure peak memory as a campaign grows."""

import multiprocessing
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import torch

from benchmarks.data_folder import find
from benchmarks.passt_finetune import peak_bytes
from benchmarks.training_data import options, read_campaign
from earwitness.audio import decode
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.training import train
from tests.tagging.campaigns import tone_campaign
from tests.weights import passt_checkpoint

RATE = 32_000
TAGS = ("dog bark", "rain", "rooster")


def learning(esc10: Path, weights: Path, folder: Path) -> None:
    """Three of ESC-10's classes, each clip cut to the 0.6 s around its loudest sample."""
    campaign = read_campaign(esc10, single=True)
    columns = [campaign.tags.index(tag) for tag in TAGS]
    audio: list[str | None] = [None] * len(campaign.audio)
    for clip in np.flatnonzero(campaign.gold[:, columns].any(1)):
        with (esc10 / "audio" / str(campaign.audio[clip])).open("rb") as file:
            wave = decode(file, RATE, 60)
        size = round(0.6 * RATE)
        start = np.clip(np.abs(wave).argmax() - size // 2, 0, len(wave) - size)
        audio[clip] = f"{clip}.wav"
        soundfile.write(folder / f"{clip}.wav", wave[start : start + size], RATE)
    votes = replace(campaign.votes, answer=campaign.votes.answer[:, columns])
    votes = votes.rows(votes.answer.sum(1) == 1)
    campaign = replace(campaign, tags=list(TAGS), votes=votes, gold=campaign.gold[:, columns], audio=audio)

    settings = TrainSettings(setup="crowd", finetune=True, epochs=4, learning_rate=0.003, use_gold=False)
    trained = train(campaign, settings, FolderLibrary(folder, folder), Runtime(passt_weights=weights))
    print({split: trained.splits.count(split) for split in ("train", "validation", "test")})
    for epoch in trained.history:
        print("epoch {epoch}: loss {loss:.3f}, validation loss {validation_loss:.3f}".format(**epoch))
    print(f"test accuracy {trained.metrics['test']['gold']['accuracy']:.3f}", flush=True)


def peak_while_training(clips: int, folder: Path) -> int:
    campaign, library = tone_campaign(folder, clips, seconds=2.0)
    train(campaign, TrainSettings("mel-cnn", epochs=1), library, Runtime("cpu"))
    return peak_bytes(torch.device("cpu"))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--weights", type=Path, help="a PaSST checkpoint; by default the tests' stand-in")
    arguments = parser.parse_args()
    for clips in (200, 2000, 6000):
        with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as process:
            peak = process.apply(peak_while_training, (clips, Path(folder)))
        print(f"mel-cnn on {clips} clips of 2 s: peak {peak / 2**20:.0f} MiB", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        learning(find("esc10"), arguments.weights or passt_checkpoint(), Path(folder))


if __name__ == "__main__":
    main()
