"""How close the default arithmetic stays to fp32 on real recordings."""

from pathlib import Path

import numpy as np
import torch

from benchmarks.data_folder import find
from benchmarks.passt_peer import checkpoint, options
from earwitness import audio
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.runtime import Runtime


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--audio", type=Path, help="a folder of recordings; by default ESC-10's")
    parser.add_argument("--clips", type=int, nargs=3, default=[60, 30, 10], help="of 2, 5 and 10 s")
    arguments = parser.parse_args()
    runtime = Runtime(arguments.device, checkpoint(arguments))
    default, exact = (load_backbone("passt", runtime, precision=each) for each in ("auto", "fp32"))
    paths = sorted((arguments.audio or find("esc10/audio")).iterdir())
    order = np.random.default_rng(0).permutation(len(paths))
    recordings = (paths[index] for index in np.resize(order, 100 * sum(arguments.clips)))

    def excerpt(seconds: int) -> audio.Wave:
        """Recordings that are too short are joined."""
        wave = np.empty(0, np.float32)
        while len(wave) < seconds * exact.rate:
            with next(recordings).open("rb") as file:
                wave = np.concatenate([wave, audio.decode(file, exact.rate, 3600)])
        return wave[: seconds * exact.rate]

    for seconds, count in zip((2, 5, 10), arguments.clips, strict=True):
        waves = [excerpt(seconds) for _ in range(count)]
        ours, reference = (torch.from_numpy(backbone.embed(waves)) for backbone in (default, exact))
        cosines = torch.cosine_similarity(ours, reference)
        unrelated = torch.cosine_similarity(reference, reference.roll(1, 0)).mean()
        print(
            f"{default.precision}, {count} clips of {seconds} s: least cosine {cosines.min():.5f}, "
            f"mean {cosines.mean():.5f} (between different clips {unrelated:.2f})",
            flush=True,
        )


if __name__ == "__main__":
    main()
