"""Peak memory while a 3-minute and a 3-hour recording are embedded. Each has its own process."""

import argparse
import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import torch

from benchmarks.passt_finetune import peak_bytes
from benchmarks.passt_peer import checkpoint, options
from earwitness_worker.tagging.backbones import load_backbone, wrap_trained
from earwitness_worker.tagging.clips.windows import embed_windows
from earwitness_worker.tagging.runtime import Runtime


def write_recording(path: Path, minutes: int) -> None:
    second = np.random.default_rng(0).normal(0, 0.1, (44_100, 2))
    with soundfile.SoundFile(path, "w", 44_100, 2) as file:
        for _ in range(60 * minutes):
            file.write(second)


def measure(path: Path, arguments: argparse.Namespace) -> tuple[int, float, int]:
    weights = checkpoint(arguments) if arguments.backbone == "passt" else None
    backbone = load_backbone(arguments.backbone, Runtime(arguments.device, weights))
    if not backbone.pretrained:
        backbone = wrap_trained(backbone, backbone.trainable())
    began = arguments.clock()
    with path.open("rb") as file:
        windows = sum(1 for _ in embed_windows(backbone, file, 86_400))
    return windows, arguments.clock() - began, peak_bytes(torch.device("cpu"))


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--backbone", default="passt", choices=["passt", "whisper", "mel-cnn"])
    parser.add_argument("--minutes", type=int, nargs="+", default=[3, 180])
    arguments = parser.parse_args()
    peaks = []
    for minutes in arguments.minutes:
        with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as process:
            path = Path(folder) / "recording.flac"
            write_recording(path, minutes)
            windows, seconds, peak = process.apply(measure, (path, arguments))
        peaks.append(peak)
        print(
            f"{minutes:4} minutes: {windows} windows in {seconds:.1f} s, "
            f"peak {peak / 2**20:.0f} MiB ({peak / peaks[0]:.2f} times)",
            flush=True,
        )


if __name__ == "__main__":
    main()
