"""hear21passt as shipped, on a checkpoint file, and the options that the PaSST benchmarks share."""

import argparse
import contextlib
import io
import time
import warnings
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
