"""The frames of chosen windows, computed once and then read from the library."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import islice

from earwitness.audio import Wave
from earwitness.errors import EarwitnessError
from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.backbones.frames import Frames
from earwitness_worker.tagging.campaign import Floats, Library, Progress
from earwitness_worker.tagging.clips.decoding import decode_ahead
from earwitness_worker.tagging.clips.frame_cache import OWN, FrameCache, Place
from earwitness_worker.tagging.clips.levels import levelled
from earwitness_worker.tagging.clips.windows import Window, closed_after, embed_windows, excerpts
from earwitness_worker.tagging.detection import elsewhere

ALTERED, BACKGROUND = f"altered-{elsewhere.VERSION}", f"background-{elsewhere.VERSION}"


def hear(
    backbone: Backbone, library: Library, places: Sequence[Place], progress: Progress
) -> dict[Place, Frames]:
    cache = FrameCache(backbone, library)
    found = cache.load(places)
    missing: dict[str, dict[int, list[Place]]] = defaultdict(lambda: defaultdict(list))
    for place in sorted(set(places) - found.keys()):
        missing[place.key][place.window].append(place)
    with closing(_waves(backbone, library, missing)) as waves:
        for batch in _batches(waves, 4 * backbone.batch_windows):
            progress("listening for events", len(found), len(places))
            heard = backbone.embed_frames([wave for _, wave in batch])
            fresh = {place: frames for (place, _), (_, frames) in zip(batch, heard, strict=True)}
            found |= fresh
            cache.store(fresh)
    return found


def windows_of(backbone: Backbone, library: Library, key: str, embeddings: Floats) -> Iterator[Window]:
    """Yield a clip's windows from the cache, or else from its audio. Cached ones are put end to end."""
    places = [Place(key, window) for window in range(len(embeddings))]
    if len(cached := FrameCache(backbone, library).load(places)) < len(places):
        with library.open(key) as file:
            yield from embed_windows(backbone, file, library.max_seconds)
        return
    for place, embedding in zip(places, embeddings, strict=True):
        start = place.window * backbone.window_seconds
        yield Window(start, start + len(cached[place]) * backbone.frame_seconds, embedding, cached[place])


def _waves(
    backbone: Backbone, library: Library, wanted: Mapping[str, Mapping[int, list[Place]]]
) -> Generator[tuple[Place, Wave]]:
    openers = (partial(library.open, key) for key in wanted)
    with closing(decode_ahead(openers, backbone.rate, library.max_seconds)) as recordings:
        for places, recording in zip(wanted.values(), recordings, strict=True):
            if isinstance(recording, EarwitnessError):
                raise recording
            with (
                closed_after(recording),
                closing(excerpts(backbone, recording, library.max_seconds)) as parts,
            ):
                for window, excerpt in enumerate(islice(parts, max(places) + 1)):
                    yield from (
                        (each, _made(backbone, each, excerpt.wave)) for each in places.get(window, [])
                    )


def _made(backbone: Backbone, place: Place, wave: Wave) -> Wave:
    """Slowed audio is altered as the network hears it."""
    rate, whole = backbone.own_rate, round(backbone.window_seconds * backbone.rate)
    if place.kind == OWN:
        return wave
    if place.kind == ALTERED:
        return elsewhere.elsewhere(wave, rate, whole, place.key, place.window)
    size = min(whole, round(elsewhere.ROOM * len(wave)))
    return levelled(elsewhere.background(size, rate, elsewhere.luck(place.key, place.window)[0]), rate)


def _batches(items: Iterable[tuple[Place, Wave]], size: int) -> Iterator[list[tuple[Place, Wave]]]:
    source = iter(items)
    return iter(lambda: list(islice(source, size)), [])
