"""What moved a clip's labels beside the usual weights of its votes, as the bytes that a run stores.

A large run keeps terms only for a clip's few tags that matter, so they do not grow with the project's tags.
The bytes are a count, that many entries of `entry`, and then an `UNUSUAL` for each such vote.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_TAGS = 32  # of one clip
SMALL_RUN = 250_000  # labels: all their terms take about 2 MB
PLAUSIBLE = 0.05  # in a larger run, a tag that nobody ticked matters from this probability up
HALF = np.finfo(np.float16)
# Annotators go by their `number` in the run. A vote is a copy of its `original`'s, or else is `EARLIER`.
UNUSUAL = np.dtype([("number", "<i4"), ("original", "<i4")])
EARLIER = -1  # given before the annotator changed


class Stored(NamedTuple):
    terms: dict[int, list[float]]  # by the tag's place in the run
    unusual: dict[int, int]


def entry(terms: int) -> np.dtype[Any]:
    return np.dtype([("tag", "<u2"), ("values", "<f2", (terms,))])


def pack(
    terms: list[NDArray[np.float32]],
    ticked: NDArray[np.bool_],
    chances: NDArray[np.float64],
    unusual_clips: NDArray[np.integer],
    unusual: NDArray[Any],
) -> list[bytes | None]:
    """Return each clip's bytes. `terms`, `ticked` and `chances` are (clips, tags)."""
    if not (terms or len(unusual)):
        return [None] * len(chances)
    kept = ticked | (chances >= (PLAUSIBLE if chances.size > SMALL_RUN else 0))
    if len(crowded := np.flatnonzero(np.count_nonzero(kept, axis=1) > MOST_TAGS)):
        order = np.argpartition(-chances[crowded] - ticked[crowded], MOST_TAGS, axis=1)
        kept[crowded[:, None], order[:, MOST_TAGS:]] = False
    cells = np.flatnonzero(kept)
    clip, tag = np.divmod(cells, kept.shape[1])
    entries = np.empty(len(cells), entry(len(terms)))
    entries["tag"] = tag
    for index, term in enumerate(terms):
        entries["values"][:, index] = term.take(cells).clip(HALF.min, HALF.max)
    counts = np.bincount(clip, minlength=len(kept))

    # Sorting the bytes of all three parts by their clip lays each clip's end to end.
    parts = (
        (np.arange(len(kept)), counts.astype(np.uint8)),
        (clip, entries),
        (unusual_clips, unusual.astype(UNUSUAL)),
    )
    owners = np.concatenate([np.repeat(clips.astype(np.int32), rows.itemsize) for clips, rows in parts])
    data = np.concatenate([rows.view(np.uint8) for _, rows in parts])[np.argsort(owners, kind="stable")]
    ends, whole = np.bincount(owners).cumsum().tolist(), data.tobytes()
    return [
        whole[start:end] if end - start > 1 else None for start, end in zip([0, *ends], ends, strict=False)
    ]


def unpack(data: bytes | None, terms: int) -> Stored:
    if not data:
        return Stored({}, {})
    entries = np.frombuffer(data, entry(terms), data[0], 1)
    by_tag = dict(zip(entries["tag"].tolist(), entries["values"].tolist(), strict=True))
    return Stored(by_tag, dict(np.frombuffer(data[1 + entries.nbytes :], UNUSUAL).tolist()))
