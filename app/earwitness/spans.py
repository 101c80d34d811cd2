"""Cut a span out of a stored recording, with exactly the samples that a decode from its start gives.

A span's key is `SHA256#t=START,END`, and then `&seek` if the recording's timestamps count its samples.
"""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import chain, groupby
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np

from earwitness import audio, segments, wav
from earwitness.errors import InvalidInput
from earwitness.segments import Span
from earwitness.storage import Storage, scratch_file

KEPT_BYTES, KEPT_RECORDINGS = 8 * 2**30, 64  # of decoded audio, in temporary files
_SEEK = "&seek"
_COPIED_AT_ONCE = 2**20


class _Layout(NamedTuple):
    rate: int
    channels: int
    width: int
    is_float: bool

    def offsets(self, span: Span) -> tuple[int, int]:
        """In bytes from the first sample. A span has at least one."""
        first = round(span.start * self.rate)
        size = self.channels * self.width
        return first * size, max(first + 1, round(span.end * self.rate)) * size


_Block = tuple[_Layout, int, bytes]  # with its offset in bytes from the first sample


def key_of(file_key: str, span: Span, seekable: bool) -> str:
    return segments.name_of(file_key, *span) + _SEEK * seekable


def file_of(key: str) -> str:
    """Return the key of the stored file behind a clip's key."""
    return key.partition(segments.MARK)[0]


def cut(file: BinaryIO, span: Span, *, seek: bool = False) -> BinaryIO:
    """Return the span as a WAV file. Without `seek`, all that lies before it is decoded too."""
    with closing(_blocks(file, span.start if seek else None)) as blocks:
        return _written(_within(blocks, span))


class Cutter:
    """Opens any clip's audio by its key. Several threads may do so at once."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._lock = storage, threading.Lock()
        self._ranged = storage.ranged_opener()
        self._kept: dict[str, _Decoded] = {}

    def open(self, key: str) -> BinaryIO:
        """A span comes as a WAV file with the recording's rate, channels and sample format."""
        file_key, span = segments.split(key.removesuffix(_SEEK))
        if span is None:
            return self._storage.open(key)
        if key.endswith(_SEEK):
            with self._ranged(file_key) as file:
                return cut(file, span, seek=True)
        try:
            return _written(self._decoded(file_key).read(span))
        except InvalidInput:
            raise
        except Exception:  # such as an outage or a full disk, which a later call should outlive
            with self._lock:
                self._kept.pop(file_key, None)
            raise

    def _decoded(self, key: str) -> "_Decoded":
        with self._lock:
            found = self._kept.pop(key, None) or _Decoded(partial(self._ranged, key))
            while len(self._kept) >= KEPT_RECORDINGS or sum(d.size for d in self._kept.values()) > KEPT_BYTES:
                del self._kept[next(iter(self._kept))]
            self._kept[key] = found
            return found


@cache
def shared_cutter(storage: Storage) -> Cutter:
    """For requests. A job has its own, so that what it decoded goes when it ends."""
    return Cutter(storage)


class _Decoded:
    """Lossy codecs are exact only from their start, so what has been decoded is kept for the next span."""

    def __init__(self, opener: Callable[[], BinaryIO]) -> None:
        def blocks() -> Iterator[_Block]:
            with opener() as file:
                yield from _blocks(file, None)

        self._blocks, self._lock = blocks(), threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._layout: _Layout | None = None
        self._failure: Exception | None = None
        self.size = 0

    def read(self, span: Span) -> Iterator[tuple[_Layout, bytes]]:
        while not (self._layout and self._layout.offsets(span)[1] <= self.size) and self._advance():
            pass
        assert self._layout
        start, stop = self._layout.offsets(span)
        for at in range(start, min(stop, self.size), _COPIED_AT_ONCE):
            yield self._layout, os.pread(self._file.fileno(), min(_COPIED_AT_ONCE, stop - at), at)

    def _advance(self) -> bool:
        """One block at a time, so that an early span does not wait for a late one."""
        with self._lock:
            if self._failure:  # or another thread would take it for the recording's end
                raise self._failure
            try:
                if block := next(self._blocks, None):
                    self._file.write(block[2])
                    self._file.flush()
                    self._layout, self.size = block[0], self._file.tell()
            except Exception as error:
                self._failure = error
                raise
            return block is not None


def _within(blocks: Iterator[_Block], span: Span) -> Iterator[tuple[_Layout, bytes]]:
    for layout, at, data in blocks:
        start, stop = layout.offsets(span)
        yield layout, data[max(0, start - at) : stop - at]
        if at + len(data) >= stop:
            return


def _written(parts: Iterator[tuple[_Layout, bytes]]) -> BinaryIO:
    file, size = scratch_file(), 0
    file.write(bytes(wav.HEADER_BYTES))
    for layout, data in parts:  # noqa: B007
        size += file.write(data)
    if not size:
        raise InvalidInput("The span lies past the end of its recording.")
    file.seek(0)
    file.write(wav.header(size, *layout))
    file.seek(0)
    return file


def _blocks(file: BinaryIO, seek_to: float | None) -> Generator[_Block]:
    """Yield interleaved samples, from the start or from a little before `seek_to`."""
    with audio.opened(file) as container:
        frames = audio.frames(container) if seek_to is None else audio.frames_from(container, seek_to)
        if (first := next(frames, None)) is None:
            return
        layout, usual = _layout_of(first, container.streams.audio[0]), audio.shape_of(first)
        at = (0 if seek_to is None else first.pts or 0) * layout.channels * layout.width
        for shape, group in groupby(chain([first], frames), key=audio.shape_of):
            for frame in audio.gather(_like(first, group, shape != usual), layout.rate, layout.channels):
                yield layout, at, (data := _interleaved(frame, layout))
                at += len(data)


def _layout_of(frame: av.AudioFrame, stream: av.AudioStream) -> _Layout:
    codec, kind = stream.codec_context, audio.samples_of(frame).dtype
    info = codec.extradata if codec.name == "flac" else None
    # FFmpeg widens 24 bits to 32, which fewer programs open. FLAC states its bits, less one, in bytes 12-13.
    is_widened = "s24" in codec.name or bool(info and int.from_bytes(info[12:14]) >> 4 & 31 < 24)
    width = min(kind.itemsize, 3) if is_widened else kind.itemsize
    return _Layout(frame.sample_rate, frame.layout.nb_channels, width, kind.kind == "f")


def _interleaved(frame: av.AudioFrame, layout: _Layout) -> bytes:
    samples: Any = np.ascontiguousarray(audio.samples_of(frame).T)
    if layout.width < samples.itemsize:
        samples = samples.view(np.uint8).reshape(-1, samples.itemsize)[:, -layout.width :]
    return bytes(samples.tobytes())


def _like(first: av.AudioFrame, frames: Iterator[av.AudioFrame], differ: bool) -> Iterator[av.AudioFrame]:
    """Joined files can change their rate or channels part way, which a WAV file cannot."""
    if not differ:
        yield from frames
        return
    resampler = av.AudioResampler(first.format, first.layout, first.sample_rate)
    for frame in frames:
        frame.pts = None
        yield from resampler.resample(frame)
    yield from resampler.resample(None)
