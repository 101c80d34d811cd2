"""A worker's device: try it at the start, give its memory back, and leave when it breaks.

torch takes seconds to import, so a machine that cannot have a GPU does none of this.
"""

import ctypes
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from earwitness.errors import EarwitnessError, Unavailable

if TYPE_CHECKING:
    from earwitness_worker.tasks.attempt import Attempt

logger = logging.getLogger(__name__)
QUEUES = frozenset({"predict", "train"})  # those that run a backbone


@cache
def may_be_gpu(wanted: str) -> bool:
    if wanted != "auto":
        return wanted != "cpu"
    try:
        ctypes.CDLL("libcuda.so.1")  # NVIDIA's driver
    except OSError:
        return sys.platform == "darwin" or Path("/dev/kfd").exists()  # the latter is AMD's
    return True


def survey(wanted: str) -> tuple[str, str | None]:
    """Name the device that jobs will use, and say why a GPU was passed over, if one was."""
    if not may_be_gpu(wanted):
        return "cpu", None
    from earwitness_worker.tagging.backbones import devices

    device, warning = devices.choose(wanted)
    return devices.describe(device), warning


def require(wanted: str) -> None:
    """Refuse a named GPU that does not work. Another process tries it, so that this one takes none of it."""
    if wanted not in ("auto", "cpu"):
        trial = subprocess.run(
            [sys.executable, "-P", "-m", __name__, wanted], stdout=subprocess.PIPE, text=True
        )
        if trial.returncode:
            raise Unavailable(trial.stdout.strip() or f"Trying the device {wanted!r} crashed PyTorch.")


@contextmanager
def watched(attempt: "Attempt") -> Iterator[None]:
    """After some CUDA errors every later call fails, and only a new process gets a new context."""
    wanted = attempt.backend.settings.device
    try:
        yield
    except (RuntimeError, EarwitnessError):  # the second may be the first, explained
        if attempt.job.queue not in QUEUES or not may_be_gpu(wanted):
            raise
        from earwitness_worker.tagging.backbones import devices

        device, _ = devices.choose(wanted)
        if not (cause := devices.fault(device)):
            raise
        logger.exception("The device %s has failed. This worker makes way for a new one.", device)
        attempt.backend.stopping.set()  # or another thread would take the job again
        try:
            attempt.retry(
                Unavailable(f"The device {device} keeps failing: {cause}. See the worker's log.").problem()
            )
        finally:
            os._exit(1)


def release_memory(wanted: str) -> None:
    if may_be_gpu(wanted):
        from earwitness_worker.tagging.backbones import devices

        devices.release_memory(devices.choose(wanted)[0])


if __name__ == "__main__":
    try:
        survey(sys.argv[1])
    except Unavailable as error:
        print(error)
        sys.exit(1)
