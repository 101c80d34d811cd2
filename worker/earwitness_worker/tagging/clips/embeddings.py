"""Each clip's embeddings under a frozen backbone, computed once and then read from the library."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Protocol

import numpy as np

from earwitness.audio import Wave
from earwitness.errors import EarwitnessError, InvalidInput, TooLarge
from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.backbones.frames import Frames
from earwitness_worker.tagging.campaign import Floats, Library, Progress
from earwitness_worker.tagging.clips.decoding import Recording
from earwitness_worker.tagging.clips.frame_cache import FrameCache, Place
from earwitness_worker.tagging.clips.windows import Excerpt, Window, closed_after, embed_recordings, excerpts

UNREADABLE = (InvalidInput, TooLarge)  # faults of one recording, unlike a store that cannot be reached
_CHUNK = 32  # recordings between writes to the cache


class Recordings(Protocol):
    """A library, or a store of its decoded clips."""

    @property
    def max_seconds(self) -> float: ...

    def open(self, key: str) -> Recording: ...


def embed_keys(
    backbone: Backbone, keys: Sequence[str], library: Library, progress: Progress, framed: int = 0
) -> dict[str, Floats]:
    """Return (windows, d) embeddings for every key whose audio can be read.

    The frames of the first `framed` windows that have to be embedded are cached too.
    """
    keys = list(dict.fromkeys(keys))
    found = library.cached(backbone.fingerprint, keys)
    missing = [key for key in keys if key not in found]
    fresh: dict[str, Floats] = {}
    frames: dict[Place, Frames] = {}

    def keep() -> None:
        FrameCache(backbone, library).store(frames)
        library.cache(backbone.fingerprint, dict(fresh))
        frames.clear()
        fresh.clear()

    progress("embedding", len(found), len(keys))
    openers = (partial(library.open, key) for key in missing)
    results = embed_recordings(
        backbone, openers, library.max_seconds, gather=lambda each: _held(each, framed)
    )
    try:
        for done, (key, windows) in enumerate(zip(missing, results, strict=True), len(found) + 1):
            if not isinstance(windows, EarwitnessError):
                found[key] = fresh[key] = windows[0]
                frames.update((Place(key, number), own) for number, own in enumerate(windows[1]))
                framed -= len(windows[1])
            elif not isinstance(windows, UNREADABLE):
                raise windows
            if len(fresh) == _CHUNK:
                keep()
            progress("embedding", done, len(keys))
    finally:
        if fresh:
            keep()
    return found


def _held(windows: Iterator[Window], framed: int = 0) -> tuple[Floats, list[Frames]]:
    """Return the embeddings, and the frames of the first `framed` windows. All would fill memory."""
    embeddings, frames = [], list[Frames]()
    for window in windows:
        embeddings.append(window.embedding)
        if window.frames is not None and len(frames) < framed:
            frames.append(window.frames)
    return np.stack(embeddings), frames


def waves_of(backbone: Backbone, key: str, library: Recordings) -> Generator[Wave]:
    """Yield a clip's windows, decoding no further than they are read."""
    with closed_after(library.open(key)) as recording:
        for excerpt in excerpts(backbone, recording, library.max_seconds):
            yield excerpt.wave


def first_waves(backbone: Backbone, key: str, library: Recordings, count: int) -> list[Wave]:
    with closing(waves_of(backbone, key, library)) as waves:
        return list(islice(waves, count))


def first_excerpt(backbone: Backbone, key: str, library: Recordings) -> Excerpt:
    with (
        closed_after(library.open(key)) as recording,
        closing(excerpts(backbone, recording, library.max_seconds)) as parts,
    ):
        return next(parts)


def embed_each(backbone: Backbone, keys: Sequence[str], library: Recordings) -> Iterator[Floats]:
    """Yield (windows, d) embeddings past the cache, for a network that is still changing."""
    openers = (partial(library.open, key) for key in keys)
    for windows in embed_recordings(backbone, openers, library.max_seconds, gather=_held):
        if isinstance(windows, EarwitnessError):
            raise windows
        yield windows[0]
