"""Clips of 10 s a second, from the waveform: our PaSST beside hear21passt, in turns in one run."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from benchmarks.passt_peer import autocast_dtype, checkpoint, hear21passt_model, on_openvino, options
from earwitness_worker.tagging.backbones import load_backbone, resolve_device
from earwitness_worker.tagging.runtime import Runtime


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--clips", type=int, help="in each turn; by default 1 on a CPU and 32 on a GPU")
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    runtime = Runtime(arguments.device, checkpoint(arguments))
    device = resolve_device(runtime)
    clips = arguments.clips or (1 if device.type == "cpu" else 32)
    waves = np.random.default_rng(0).normal(0, 0.1, (clips, 320_000)).astype(np.float32)
    peer = hear21passt_model(checkpoint(arguments)).to(device)

    def run_peer(half: torch.dtype | None) -> object:
        with torch.no_grad(), torch.autocast(device.type, half, enabled=half is not None):
            return peer(torch.from_numpy(waves).to(device)).cpu()

    runs: dict[str, Callable[[], object]] = {"hear21passt as shipped": partial(run_peer, None)}
    if half := autocast_dtype(device):
        runs["hear21passt under autocast"] = partial(run_peer, half)
    else:
        print("This CPU has no bf16, so hear21passt is not run under autocast.")
    if device.type == "cpu":
        hint = {"PERFORMANCE_HINT": "THROUGHPUT" if clips > 1 else "LATENCY"}
        plain = on_openvino(peer, **hint)
        exact = on_openvino(peer, **hint, INFERENCE_PRECISION_HINT="f32") if half else plain
        runs["hear21passt on OpenVINO"] = partial(plain, torch.from_numpy(waves))
        if exact is not plain:
            runs["hear21passt on OpenVINO, fp32"] = partial(exact, torch.from_numpy(waves))
    for precision in ("fp32", "auto"):
        backbone = load_backbone("passt", runtime, precision=precision)
        runs[f"Earwitness, {precision} ({backbone.precision})"] = partial(backbone.embed, list(waves))

    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(1 + arguments.turns):
        for name, run in runs.items():
            began = arguments.clock()
            run()
            seconds[name].append(arguments.clock() - began)
    rates = {name: clips / np.median(times[1:]) for name, times in seconds.items()}
    print(f"{device}, {torch.get_num_threads()} threads, median of {arguments.turns} turns after a warm-up")
    for name, rate in rates.items():
        print(f"{name:30} {rate:8.3f} clips/s {rate / rates['hear21passt as shipped']:6.2f} times")


if __name__ == "__main__":
    main()
