"""Clips a second from files, for a GPU: our PaSST beside hear21passt, in turns in one run.

hear21passt reads no files, so it gets torch's DataLoader with as many processes as we use. That pads a batch
with silence, which changes its embeddings. The start of each side's processes is counted.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from torchaudio.functional import resample

from benchmarks.decoding_speed import embed_files, write_clips
from benchmarks.passt_peer import autocast_dtype, checkpoint, hear21passt_model, options
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.backbones.devices import describe
from earwitness_worker.tagging.clips.decoding import DECODERS
from earwitness_worker.tagging.runtime import Runtime


def read_batch(paths: list[Path]) -> torch.Tensor:
    files = (soundfile.read(path, dtype="float32") for path in paths)
    return pad_sequence(
        [resample(torch.from_numpy(wave), rate, 32_000) for wave, rate in files], batch_first=True
    )


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--clips", type=int, default=4096)
    parser.add_argument("--format", default="wav")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    backbone = load_backbone("passt", Runtime(arguments.device, checkpoint(arguments)))
    device = backbone.device
    peer = hear21passt_model(checkpoint(arguments)).to(device)

    def run_peer(half: torch.dtype | None, paths: list[Path]) -> None:
        on_cuda = device.type == "cuda"
        batches = DataLoader(paths, 32, num_workers=DECODERS, collate_fn=read_batch, pin_memory=on_cuda)
        as_shipped = torch.backends.cudnn.flags(enabled=True, allow_tf32=True)
        with as_shipped, torch.no_grad(), torch.autocast(device.type, half, enabled=half is not None):
            for waves in batches:
                peer(waves.to(device)).cpu()

    runs = {"hear21passt as shipped": partial(run_peer, None)}
    if half := autocast_dtype(device):
        runs["hear21passt under autocast"] = partial(run_peer, half)
    runs[f"Earwitness ({backbone.precision})"] = partial(embed_files, backbone)
    print(f"{describe(device)}, {DECODERS} decoders, median of {arguments.turns} turns after a warm-up")
    with tempfile.TemporaryDirectory() as folder:
        for shortest in (10, 2):
            paths = write_clips(Path(folder), arguments.clips, arguments.format, shortest)
            seconds: dict[str, list[float]] = {name: [] for name in runs}
            for turn in range(1 + arguments.turns):
                for name, run in runs.items():
                    began = time.perf_counter()
                    run(paths if turn else paths[:64])
                    seconds[name].append(time.perf_counter() - began)
            rates = {name: len(paths) / np.median(times[1:]) for name, times in seconds.items()}
            for name, rate in rates.items():
                ratio = rate / rates["hear21passt as shipped"]
                print(f"{shortest:2} to 10 s  {name:28} {rate:8.2f} clips/s {ratio:6.2f} times")


if __name__ == "__main__":
    main()
