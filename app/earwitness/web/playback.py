"""Any accepted recording as a 16-bit mono WAV, which every browser plays and seeks."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from earwitness import audio, wav

_MOST_SAMPLES = 2**30 - wav.HEADER_BYTES  # some readers take a WAV's sizes as signed
_SENT_AT_ONCE = 2**18


class Rendition:
    """Only decoding from the start seeks exactly in every format, so what has been decoded is kept.

    It is kept in a file with no name, which goes with this object and cannot outlast the process.
    """

    def __init__(self, source: BinaryIO, own_rate: int, duration: float, slowdown: int = 1) -> None:
        duration, self._slowdown = duration * slowdown, slowdown
        self._rate = min(max(own_rate // slowdown, 8_000), 48_000, int(_MOST_SAMPLES / duration))
        self.size = wav.HEADER_BYTES + 2 * max(1, round(self._rate * duration))
        self._source, self._lock = source, threading.Lock()
        weakref.finalize(self, source.close)
        self._start_over()

    def read(self, start: int, stop: int) -> Iterator[bytes]:
        """Yield a range of the bytes. Several threads may do so at once."""
        while start < stop:
            block = self._read_or_decode(start, min(stop - start, _SENT_AT_ONCE))
            start += len(block)
            yield block

    def _start_over(self) -> None:
        self._blocks = _blocks(self._source, self._rate, self.size, self._slowdown)
        self._wav = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._wav.close)

    def _read_or_decode(self, start: int, most: int) -> bytes:
        """One block is decoded at a time, so that a seek that was given up does not hold up the next."""
        with self._lock:
            if self._wav.tell() <= start:
                try:
                    self._wav.write(next(self._blocks))
                    self._wav.flush()
                except Exception:  # such as a full disk, which a later request should outlive
                    with suppress(OSError):  # it is closed even if its buffer cannot be written
                        self._wav.close()
                    self._start_over()
                    raise
            return os.pread(self._wav.fileno(), most, start)


def _blocks(source: BinaryIO, rate: int, size: int, slowdown: int) -> Iterator[bytes]:
    yield wav.header(size - wav.HEADER_BYTES, rate, 1, 2)
    peak = 1.0  # some float files go far beyond full scale, and clipped they would be a roar
    for wave in audio.stream(source, rate * slowdown, np.inf):
        peak = max(peak, float(np.abs(wave).max(initial=0)))
        yield (wave * (32_767 / peak)).round().astype("<i2").tobytes()
    while True:
        yield bytes(2 * rate)  # resampling may leave a sample or two short
