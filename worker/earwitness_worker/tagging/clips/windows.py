"""Embed recordings of any length, in windows and flat memory."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from itertools import islice
from typing import BinaryIO, NamedTuple, TypeVar

import numpy as np

from earwitness import audio
from earwitness.audio import Wave
from earwitness.errors import EarwitnessError
from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.backbones.batching import Embeddings
from earwitness_worker.tagging.backbones.frames import Frames
from earwitness_worker.tagging.clips.decoding import Opener, Recording, decode_ahead
from earwitness_worker.tagging.clips.levels import levelled
from earwitness_worker.tagging.clips.quality import Quality, measure

SLACK_SECONDS = 0.1  # lossy codecs pad a clip by up to this much, which is not worth another window
_UNCHECKED_SECONDS = 120  # a longer recording is measured first, so that a refusal does not take hours


class Window(NamedTuple):
    start: float
    end: float
    embedding: Embeddings
    frames: Frames | None = None
    quality: Quality | None = None


class Excerpt(NamedTuple):
    start: float
    end: float
    wave: Wave
    quality: Quality | None = None


Gathered = TypeVar("Gathered")
_End = EarwitnessError | None  # follows a recording's excerpts


def excerpts(
    backbone: Backbone, recording: Recording, max_seconds: float, window_seconds: float | None = None
) -> Generator[Excerpt]:
    """Cut a recording into windows that overlap by half, or not at all where frames time the events.

    The last is moved back to end with the recording.
    One that fits the backbone's own window stays whole, even if `window_seconds` is shorter.
    Digital silence is always `window_seconds` of zeros: an embedding depends on the length, and that is
    the silence which a model's background detector knows.
    """
    rate = backbone.rate
    whole, slack = round(backbone.window_seconds * rate), round(SLACK_SECONDS * rate / backbone.slowdown)
    size, start = whole, 0
    held, length = np.empty(0, np.float32), 0  # `held` is the end of the `length` samples seen so far

    def excerpt(end: int) -> Excerpt:
        wave = held[start - length :][:size]
        if window_seconds and not np.ptp(wave):
            wave = np.zeros(min(whole, round(window_seconds * rate)), np.float32)
        heard = levelled(wave, backbone.own_rate) if backbone.levelled else wave
        return Excerpt(start / rate, end / rate, heard, measure(wave, rate))

    for block in [recording] if isinstance(recording, np.ndarray) else _stream(recording, rate, max_seconds):
        held, length = np.concatenate([held[-size - slack :], block]), length + len(block)
        if window_seconds and length > whole + slack:
            size = min(whole, round(window_seconds * rate))
        while length > start + size + slack:
            yield excerpt(start + size)
            start += size // backbone.overlap
    start = max(0, min(start, length - size))
    yield excerpt(length)


def _stream(file: BinaryIO, rate: int, max_seconds: float) -> Iterator[Wave]:
    length = 0
    for block in audio.stream(file, rate, max_seconds):
        if length <= _UNCHECKED_SECONDS * rate < length + len(block):
            position = file.tell()
            audio.probe(file, max_seconds)
            file.seek(position)
        length += len(block)
        yield block


def closed_after(recording: Recording) -> AbstractContextManager[Recording]:
    return nullcontext(recording) if isinstance(recording, np.ndarray) else recording


def embed_windows(
    backbone: Backbone,
    file: BinaryIO,
    max_seconds: float,
    progress: Callable[[float], None] | None = None,
    window_seconds: float | None = None,
) -> Iterator[Window]:
    """Yield a recording's windows in order. `progress` gets the seconds done, and may raise to cancel."""
    with closing(_embed(backbone, excerpts(backbone, file, max_seconds, window_seconds))) as windows:
        for window in windows:
            assert isinstance(window, Window)
            if progress:
                progress(window.end)
            yield window


def embed_recordings(
    backbone: Backbone,
    openers: Iterable[Opener],
    max_seconds: float,
    window_seconds: float | None = None,
    gather: Callable[[Iterator[Window]], Gathered] = list,  # type: ignore[assignment]
) -> Iterator[Gathered | EarwitnessError]:
    """Yield in order what `gather` makes of all a recording's windows, or the error that it gave.

    `openers` is read, and its files are opened and closed, in other threads.
    """

    def all_excerpts() -> Generator[Excerpt | _End]:
        with closing(decode_ahead(openers, backbone.rate, max_seconds)) as recordings:
            for recording in recordings:
                if isinstance(recording, EarwitnessError):
                    yield recording
                    continue
                try:
                    with closed_after(recording):
                        yield from excerpts(backbone, recording, max_seconds, window_seconds)
                except EarwitnessError as error:
                    yield error
                else:
                    yield None

    end: _End = None

    def windows(item: Window | _End) -> Iterator[Window]:
        nonlocal end
        while isinstance(item, Window):
            yield item
            item = next(items)
        end = item

    with closing(_embed(backbone, all_excerpts())) as items:
        for first in items:
            if isinstance(first, Window):
                gathered = gather(windows(first))
                yield end or gathered
            elif first:
                yield first


def _embed(backbone: Backbone, source: Generator[Excerpt | _End]) -> Generator[Window | _End]:
    """Embed a batch while a thread decodes the next."""

    def take() -> list[Excerpt | _End]:
        return list(islice(source, 2 * backbone.batch_windows))  # short recordings are an excerpt and an end

    with closing(source), ThreadPoolExecutor(1, thread_name_prefix="decode") as decoder:
        upcoming = decoder.submit(take)
        while items := upcoming.result():
            upcoming = decoder.submit(take)
            waves = [item.wave for item in items if isinstance(item, Excerpt)]
            heard: Iterator[tuple[Embeddings, Frames | None]] = (
                iter(backbone.embed_frames(waves))
                if backbone.has_frames
                else ((row, None) for row in backbone.embed(waves))
            )
            for item in items:
                yield Window(*item[:2], *next(heard), item.quality) if isinstance(item, Excerpt) else item
