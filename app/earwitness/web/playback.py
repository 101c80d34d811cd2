"""Any accepted recording as a 16-bit mono WAV, which every browser plays and seeks. Nothing is stored."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from earwitness import audio

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_MOST_SAMPLES = 2**30 - _HEADER.size  # some readers take a WAV's sizes as signed


@dataclass(frozen=True)
class Rendition:
    rate: int
    samples: int

    @classmethod
    def of(cls, own_rate: int, duration: float) -> "Rendition":
        rate = min(max(own_rate, 8_000), 48_000, int(_MOST_SAMPLES / duration))
        return cls(rate, max(1, round(rate * duration)))

    @property
    def size(self) -> int:
        return _HEADER.size + 2 * self.samples

    def read(self, file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
        """Yield a range of the bytes. Only decoding from the start seeks exactly in every format."""
        position = 0
        with file:
            for block in self._blocks(file):
                if wanted := block[max(start - position, 0) : stop - position]:
                    yield wanted
                position += len(block)
                if position >= stop:
                    return
        yield bytes(stop - max(start, position))  # resampling may leave a sample or two short

    def _blocks(self, file: BinaryIO) -> Iterator[bytes]:
        layout = 1, 1, self.rate, 2 * self.rate, 2, 16
        yield _HEADER.pack(b"RIFF", self.size - 8, b"WAVE", b"fmt ", 16, *layout, b"data", 2 * self.samples)
        peak = 1.0  # some float files go far beyond full scale, and clipped they would be a roar
        for wave in audio.stream(file, self.rate, np.inf):
            peak = max(peak, float(np.abs(wave).max(initial=0)))
            yield (wave * (32_767 / peak)).round().astype("<i2").tobytes()
