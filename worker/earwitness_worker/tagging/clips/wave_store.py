"""Short clips, decoded once for all the epochs of a network's training, in a temporary file."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

import numpy as np

from earwitness import audio
from earwitness.audio import Wave
from earwitness.errors import EarwitnessError
from earwitness_worker.tagging.campaign import Library, Progress
from earwitness_worker.tagging.clips.decoding import Recording, decode_ahead
from earwitness_worker.tagging.clips.embeddings import UNREADABLE

DISK_SHARE = 0.25  # of what is free. Clips past that are decoded each time


class WaveStore:
    def __init__(self, library: Library, rate: int) -> None:
        self._library, self._rate, self.max_seconds = library, rate, library.max_seconds
        self._places: dict[str, tuple[int, int]] = {}  # size and offset
        self._used, self._room = 0, DISK_SHARE * shutil.disk_usage(tempfile.gettempdir()).free
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def fill(self, keys: Sequence[str], progress: Progress) -> set[str]:
        """Decode the recordings, and return the keys of those that can be read."""
        keys, readable = list(dict.fromkeys(keys)), set()
        openers = (partial(self._library.open, key) for key in keys)
        with closing(decode_ahead(openers, self._rate, self.max_seconds)) as recordings:
            for done, (key, recording) in enumerate(zip(keys, recordings, strict=True), 1):
                with suppress(*UNREADABLE):
                    if isinstance(recording, EarwitnessError):
                        raise recording
                    if isinstance(recording, np.ndarray):
                        self._keep(key, recording)
                    else:
                        with recording:
                            audio.probe(recording, self.max_seconds)
                    readable.add(key)
                progress("reading", done, len(keys))
        return readable

    def open(self, key: str) -> Recording:
        if key not in self._places:
            return self._library.open(key)
        return np.frombuffer(os.pread(self._file.fileno(), *self._places[key]), np.float32)

    def _keep(self, key: str, wave: Wave) -> None:
        if self._used + wave.nbytes <= self._room:
            with suppress(OSError):  # something else has filled the disk
                if os.pwrite(self._file.fileno(), wave.data, self._used) == wave.nbytes:
                    self._places[key] = wave.nbytes, self._used
                    self._used += wave.nbytes
