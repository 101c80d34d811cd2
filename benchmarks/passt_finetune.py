"""Time and memory of a fine-tuning step on 10 s clips, at equal patchout. Each side has its own process."""

import argparse
import multiprocessing
import resource
import sys

import numpy as np
import torch

from benchmarks.passt_peer import autocast_dtype, checkpoint, hear21passt_model, options
from earwitness_worker.tagging.backbones import load_backbone, resolve_device
from earwitness_worker.tagging.runtime import Runtime

SHIPPED, AUTOCAST, OURS = "hear21passt as shipped", "hear21passt under autocast", "Earwitness"


def peak_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    if device.type == "mps":
        return torch.mps.driver_allocated_memory()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(side: str, arguments: argparse.Namespace) -> tuple[float, int]:
    """Return a step's seconds, and the peak memory above what the libraries take."""
    runtime = Runtime(arguments.device, checkpoint(arguments))
    device = resolve_device(runtime)
    torch.optim.AdamW([torch.zeros(1)])  # imports much of torch
    before = peak_bytes(device)
    if side == OURS:
        network = load_backbone("passt", runtime).trainable()
    else:
        network = hear21passt_model(checkpoint(arguments), s_patchout_t=40, s_patchout_f=4)
        torch.backends.cudnn.allow_tf32 = True  # as shipped
    network.to(device).train()
    half = autocast_dtype(device) if side == AUTOCAST else None
    head = torch.nn.Linear(768, 10, device=device)
    optimizer = torch.optim.AdamW([*network.parameters(), *head.parameters()], 1e-5, fused=True)
    waves = 0.1 * torch.randn(arguments.batch, 320_000, device=device)
    targets = torch.rand(arguments.batch, 10, device=device).round()
    seconds = []
    for _ in range(1 + arguments.steps):
        began = arguments.clock()
        with torch.autocast(device.type, half, enabled=half is not None):
            loss = torch.nn.functional.binary_cross_entropy_with_logits(head(network(waves)), targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()  # waits for a GPU
        seconds.append(arguments.clock() - began)
    return float(np.median(seconds[1:])), peak_bytes(device) - before


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--steps", type=int, default=5, help="after a warm-up")
    arguments = parser.parse_args()
    device = resolve_device(Runtime(arguments.device))
    results = {}
    for side in [SHIPPED, AUTOCAST, OURS] if autocast_dtype(device) else [SHIPPED, OURS]:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            seconds, memory = results[side] = process.apply(measure, (side, arguments))
        print(
            f"{side:28} {seconds:7.3f} s a step ({results[SHIPPED][0] / seconds:.2f} times as fast), "
            f"{memory / 2**30:.2f} GiB ({memory / results[SHIPPED][1]:.2f} of it)",
            flush=True,
        )


if __name__ == "__main__":
    main()
