"""Choose a device that really computes, share it between threads, and look after its memory."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

import torch

from earwitness.errors import GpuFull, Unavailable
from earwitness_worker.tagging.runtime import Runtime

logger = logging.getLogger(__name__)
_T = TypeVar("_T")
_MPS = threading.RLock()


def resolve_device(runtime: Runtime) -> torch.device:
    return choose(runtime.device)[0]


@cache
def choose(wanted: str) -> tuple[torch.device, str | None]:
    """Return the device, and why `auto` had to pass over a GPU, if it did."""
    # Unlike is_available, device_count sees a GPU whose driver is too old.
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    name = next(kind for kind, count in counts.items() if count) if wanted == "auto" else wanted
    kind, colon, index = name.partition(":")
    if (index if colon else "0") not in map(str, range(counts.get(kind, 0))):
        raise Unavailable(f"This machine has no device {name!r}. Set EARWITNESS_DEVICE to auto or cpu.")
    device = torch.device(name)
    if cause := fault(device):
        warning = f"The device {name!r} cannot be used: {cause}. {_requirement(device)}".strip()
        if wanted != "auto":
            raise Unavailable(f"{warning} To do without it, set EARWITNESS_DEVICE=cpu.")
        logger.warning("%s The CPU is used instead.", warning)
        return torch.device("cpu"), warning
    if kind == "cuda":  # TF32 keeps 10 bits of a number's 23, and cuDNN uses it unless told not to
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    return device, None


def fault(device: torch.device) -> str | None:
    """Run a kernel, and return why it failed. Being full for now is no fault."""
    try:
        with exclusive(device):
            torch.ones(2, device=device).sum().item()
    except Exception as error:  # starting CUDA raises several unrelated classes
        if not is_out_of_memory(error):
            return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
    return None


def _requirement(device: torch.device) -> str:
    if device.type != "cuda" or not torch.version.cuda:
        return ""
    return (
        f"This PyTorch is built for CUDA {torch.version.cuda}. Update the NVIDIA driver, or install a build "
        "that suits the driver and the GPU."
    )


def describe(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else str(device)


def exclusive(device: torch.device) -> AbstractContextManager[object]:
    """Hold this while using a device. Two threads on MPS at once crash the process."""
    return _MPS if device.type == "mps" else nullcontext()


def is_out_of_memory(error: Exception) -> bool:
    """MPS has no exception class for it, and neither have cuBLAS and cuFFT."""
    return "out of memory" in str(error) or "ALLOC_FAILED" in str(error)


def release_memory(device: torch.device) -> None:
    """torch keeps what it once needed, which other processes on the GPU then cannot have."""
    if device.type != "cpu":
        with exclusive(device):
            gc.collect()
            getattr(torch, device.type).empty_cache()


def load_onto(device: torch.device, load: Callable[[], _T]) -> _T:
    """Run what puts weights on a device. If that is full, give back what is unused and try once more."""
    for _ in range(2):
        try:
            with exclusive(device):
                return load()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        release_memory(device)  # only here has the error let go of its tensors
    raise GpuFull(str(device), "the model's weights")
