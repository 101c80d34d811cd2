"""Clips a second from files to a network that costs nothing, on more and more cores. Linux only."""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import torch

from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.clips import decoding
from earwitness_worker.tagging.clips.windows import embed_recordings

FILE_RATE = 44_100


def write_clips(folder: Path, count: int, suffix: str, shortest: float = 10) -> list[Path]:
    """Noise of up to 10 s. At most 32 files are written, and they repeat."""
    rng = np.random.default_rng(0)
    paths = [folder / f"{shortest}-{index}.{suffix}" for index in range(min(count, 32))]
    for path in paths:
        soundfile.write(path, rng.normal(0, 0.1, round(rng.uniform(shortest, 10) * FILE_RATE)), FILE_RATE)
    return [paths[index % len(paths)] for index in range(count)]


def embed_files(backbone: Backbone, paths: list[Path]) -> None:
    for windows in embed_recordings(backbone, (partial(path.open, "rb") for path in paths), 60):
        if isinstance(windows, Exception):
            raise windows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=1000)
    parser.add_argument("--formats", nargs="+", default=["wav", "flac", "ogg", "mp3"])
    arguments = parser.parse_args()
    free = Backbone("free", 32_000, 10.0, 1, torch.device("cpu"), torch.nn.Identity())
    free.embed = lambda waves: np.zeros((len(waves), 1), np.float32)
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        for suffix in arguments.formats:
            paths = write_clips(Path(folder), arguments.clips, suffix)
            for count in (count for count in (1, 2, 4, 8, 16) if count <= len(cores)):
                os.sched_setaffinity(0, cores[:count])
                decoding.DECODERS, began = count, time.perf_counter()
                embed_files(free, paths)
                print(f"{suffix:5} {count:2} cores {len(paths) / (time.perf_counter() - began):6.0f} clips/s")


if __name__ == "__main__":
    main()
