"""Decode many short recordings at once, ahead of the network that takes them.

Decoding holds Python's lock for most of its time, so threads only overlap the fetching. Once the network has
had to wait, the bytes go to helper processes. Those import no torch, and end when their pipe closes.
"""

import io
import logging
import os
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import islice
from subprocess import PIPE, Popen
from typing import IO, BinaryIO

import numpy as np

from earwitness import audio
from earwitness.audio import Wave
from earwitness.errors import EarwitnessError

logger = logging.getLogger(__name__)
Recording = Wave | BinaryIO  # decoded at the backbone's rate, or still a file
Opener = Callable[[], Recording]

_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
DECODERS = min(_CORES, 16)
PATIENCE_SECONDS = 0.5  # of waiting for audio: about what it takes to start the helpers
SHORT_SECONDS, _SHORT_BYTES = 65, 32 << 20  # anything longer is left to be streamed
# glibc would hand each clip's memory back, and fault it in again for the next.
_HELPER_VARIABLES = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_TOP_PAD_": str(32 << 20)}


def decode_ahead(
    openers: Iterable[Opener], rate: int, max_seconds: float
) -> Generator[Recording | EarwitnessError]:
    """Yield in order each recording's wave, its error, or if it is long its file, which the caller closes."""
    pending: deque[Future[Recording | EarwitnessError]] = deque()
    threads = ThreadPoolExecutor(DECODERS + 1, "decode")  # the spare one works while another's wave is sent
    with closing(_Decoder(rate, max_seconds)) as decoder, threads:
        started = (threads.submit(decoder.read, opener) for opener in openers)
        try:
            pending.extend(islice(started, ahead := 1))
            while pending:
                began = time.monotonic()
                result = pending[0].result()
                decoder.waited += time.monotonic() - began
                # A long recording waits as a whole copy on disk, so few are fetched while those come.
                ahead = min(2 * ahead, 2 * DECODERS) if isinstance(result, np.ndarray | Exception) else 1
                pending.extend(islice(started, max(0, 1 + ahead - len(pending))))
                pending.popleft()
                yield result
        finally:
            for future in [future for future in pending if not future.cancel()]:
                if not future.exception() and not isinstance(left := future.result(), np.ndarray | Exception):
                    left.close()


class _Decoder:
    def __init__(self, rate: int, max_seconds: float) -> None:
        self.waited = 0.0
        self._limits, self._may_use_helpers = (rate, max_seconds), DECODERS > 1
        self._idle: list[Popen[bytes]] = []
        self._processes: list[Popen[bytes]] = []

    def read(self, opener: Opener) -> Recording | EarwitnessError:
        try:
            if isinstance(recording := opener(), np.ndarray):
                return recording
            with ExitStack() as opened:
                if (wave := self._decode(opened.enter_context(recording))) is not None:
                    return wave
                opened.pop_all()
                return recording
        except EarwitnessError as error:
            return error

    def close(self) -> None:
        for helper in self._processes:
            with suppress(BrokenPipeError), helper:
                helper.kill()

    def _decode(self, file: BinaryIO) -> Wave | None:
        if (
            self._may_use_helpers
            and self.waited >= PATIENCE_SECONDS
            and file.seek(0, os.SEEK_END) <= _SHORT_BYTES
        ):
            file.seek(0)
            data = file.read()
            try:
                return self._ask_helper(data)
            except (EOFError, OSError, pickle.UnpicklingError) as error:
                logger.warning("A decoding process was lost, so threads decode the rest: %r", error)
                self._may_use_helpers = False
        return _decode_short(file, *self._limits)

    def _ask_helper(self, data: bytes) -> Wave | None:
        try:
            helper = self._idle.pop()
        except IndexError:
            command, variables = [sys.executable, "-P", "-m", __name__], os.environ | _HELPER_VARIABLES
            helper = Popen(command, stdin=PIPE, stdout=PIPE, env=variables, process_group=0, pipesize=1 << 19)
            self._processes.append(helper)
        assert helper.stdin and helper.stdout
        _send((data, *self._limits), helper.stdin)
        reply: Wave | EarwitnessError | None = pickle.load(helper.stdout)
        self._idle.append(helper)
        if isinstance(reply, EarwitnessError):
            raise reply
        return reply


def _decode_short(file: BinaryIO, rate: int, max_seconds: float) -> Wave | None:
    blocks, samples = [], 0
    for block in audio.stream(file, rate, max_seconds):
        blocks.append(block)
        if (samples := samples + len(block)) > SHORT_SECONDS * min(rate, 48_000):  # slowed audio has far more
            return None
    return np.concatenate(blocks)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, protocol=5)  # which does not copy an array
    pipe.flush()


def _help() -> None:
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            data, rate, max_seconds = pickle.load(sys.stdin.buffer)
            try:
                _send(_decode_short(io.BytesIO(data), rate, max_seconds), sys.stdout.buffer)
            except EarwitnessError as error:
                _send(error, sys.stdout.buffer)


if __name__ == "__main__":
    _help()
