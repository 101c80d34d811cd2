"""hear21passt as shipped and on OpenVINO, and the options that the PaSST benchmarks share."""

import argparse
import contextlib
import io
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import torch
from hear21passt import base
from hear21passt.models import passt


def hear21passt_model(path: Path, **patchout: int) -> torch.nn.Module:
    """Return `get_basic_model()` in eval mode, with the file's weights in place of its download."""
    weights = torch.load(path, weights_only=True)
    depth = sum(name.endswith("fc1.weight") for name in weights)
    stride = 128 // weights["freq_new_pos_embed"].shape[2]
    with mock.patch.object(passt.PaSST, "init_weights"):  # slow, and overwritten at once
        network = passt.PaSST(stride=stride, depth=depth, distilled=True, **patchout)
    network.load_state_dict(weights)
    passt.first_RUN = False  # or it prints every shape
    warnings.filterwarnings("ignore", module="hear21passt|torch.functional")
    with (
        mock.patch.object(base, "get_model_passt", return_value=network),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        model: torch.nn.Module = base.get_basic_model(mode="embed_only")
    return model.eval()


def on_openvino(model: torch.nn.Module, **config: str) -> Callable[[torch.Tensor], object]:
    """Return the plain conversion of hear21passt's unchanged network, for 10 s waves one at a time."""
    sys.modules["openvino_telemetry"] = None  # importing openvino would otherwise report to Intel
    import openvino

    @torch.no_grad()
    def levels(wave: torch.Tensor) -> torch.Tensor:
        return model.mel(wave[None])[:, None]

    example = levels(torch.zeros(320_000))
    with warnings.catch_warnings(action="ignore"):
        converted = openvino.convert_model(model.net, example_input=example, input=list(example.shape))
    compiled = openvino.compile_model(converted, "CPU", config)
    if config.get("PERFORMANCE_HINT") != "THROUGHPUT":
        return lambda waves: [compiled(levels(wave).numpy()) for wave in waves]
    queue = openvino.AsyncInferQueue(compiled)

    def side_by_side(waves: torch.Tensor) -> None:
        for wave in waves:
            queue.start_async(levels(wave).numpy())
        queue.wait_all()

    return side_by_side


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--weights", type=Path, help="a PaSST checkpoint; by default the tests' stand-in")
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="count CPU time and not wall time: for a busy machine, with OMP_NUM_THREADS=1",
    )
    return parser


def checkpoint(arguments: argparse.Namespace) -> Path:
    from tests.weights import passt_checkpoint

    return Path(arguments.weights or passt_checkpoint())


def autocast_dtype(device: torch.device) -> torch.dtype | None:
    """Return the type that the peer would use under autocast, or None where the hardware has none."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
