"""Users' own embeddings: a vector per clip, as a table or an .npz file."""

import io
import math
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import cut_urls
from earwitness.formats.cells.headers import (
    CLIP,
    GROUP,
    SPLIT,
    TAG,
    header_key,
    is_bookkeeping,
    is_total,
    listing,
    natural_order,
)
from earwitness.formats.cells.table import Column, as_text, trimmed
from earwitness.formats.containers.archive import check_unpacked, damaged, open_archive
from earwitness.formats.containers.contents import Rows
from earwitness.formats.containers.opening import open_file
from earwitness.formats.limits import MAX_BYTES, check_limit, check_shape
from earwitness.formats.options import ReadOptions
from earwitness.formats.vectors.feature_names import feature_names
from earwitness.segments import canonical_names

Vectors = NDArray[np.float32]

# A class or a split among the features would leak the answer to the model.
_NO_FEATURES = CLIP.keys | SPLIT.keys | GROUP.keys | TAG.keys | {"fold", "target"}


@dataclass(frozen=True)
class VectorFile:
    clips: list[str]
    values: Vectors
    features: list[str] | None  # a name per column of `values`, if the file has them
    ignored: list[str]  # the columns that were not taken as features


def read_vectors(data: bytes) -> VectorFile:
    check_limit(len(data), MAX_BYTES, "bytes")
    if data.startswith(b"\x93NUMPY"):
        raise InvalidInput("An .npy file has no clip names. Use numpy.savez(path, names=..., vectors=...).")
    ignored: dict[str, None] = {}
    names, vectors, features, rows = _read_npz(data) or _read_table(data, ignored)
    if vectors.size == 0:
        left_out = f" By their names, {listing(ignored)} are no features." if ignored else ""
        raise InvalidInput(
            f"The file holds no vectors.{left_out} Give a row per clip: its name, then its numbers."
        )
    finite = np.isfinite(vectors).all(axis=1)
    if not finite.all():
        raise InvalidInput(
            f"Row {rows[finite.argmin()]} has a value that is missing, NaN, or too large for float32. "
            "Mend or remove the row."
        )
    clips = cut_urls(Column.of(names), rows, 0)
    clips.check_names("clip", rows)
    clips = clips.renamed(canonical_names(clips.values))
    if len(clips.values) < len(rows):
        first = clips.first_rows[clips.codes]
        again = int(np.argmax(first != np.arange(len(rows))))
        raise InvalidInput(
            f"Rows {rows[first[again]]} and {rows[again]} are both for the clip {names[again]!r}. "
            "Give one vector per clip, such as the mean of its windows."
        )
    return VectorFile(clips.text().to_list(), vectors, features, list(ignored))


def _read_npz(data: bytes) -> tuple[pl.Series, Vectors, None, Rows] | None:
    if not data.startswith(b"PK\x03\x04"):
        return None
    with damaged("archive"), np.errstate(over="ignore"):
        archive = open_archive(io.BytesIO(data))
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        if not members:
            return None
        arrays = [_read_array(archive, member) for member in members]
        lists = [array for array in arrays if array.ndim == 1 and array.dtype.kind in "US"]
        lists = lists or [array for array in arrays if array.ndim == 1 and array.dtype.kind in "iu"]
        if len(lists) > 1:
            keys = CLIP.keys | {"name", "id"}
            by_key = zip(members, arrays, strict=True)
            lists = [array for member, array in by_key if header_key(member[:-4]).removesuffix("s") in keys]
        matrices = [array for array in arrays if array.ndim == 2 and array.dtype.kind in "fiub"]
        if len(lists) != 1 or len(matrices) != 1 or lists[0].shape != matrices[0].shape[:1]:
            shapes = (f"{member[:-4]} {array.shape}" for member, array in zip(members, arrays, strict=True))
            raise InvalidInput(
                f"The .npz file holds {listing(shapes)}. "
                "It needs `names`, and one matrix with a row for each."
            )
        check_shape(*matrices[0].shape)
        names = [name.decode() if isinstance(name, bytes) else str(name) for name in lists[0].tolist()]
        vectors = np.ascontiguousarray(matrices[0], np.float32)
        return trimmed(pl.Series(names, dtype=pl.String), False), vectors, None, np.arange(1, len(names) + 1)


def _read_array(archive: zipfile.ZipFile, member: str) -> NDArray[Any]:
    npy = np.lib.format
    with archive.open(member) as stream:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise InvalidInput(
                f"{member[:60]!r} holds pickled objects, which could run code. "
                "Save names as numpy.array(names, dtype=str)."
            )
        check_unpacked(math.prod(shape) * dtype.itemsize)
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _read_table(data: bytes, ignored: dict[str, None]) -> tuple[pl.Series, Vectors, list[str] | None, Rows]:
    source = open_file(data, ReadOptions(kind="clips"))
    names, vectors, numbers = [], [], []
    features: list[str] = []
    widths: dict[str, int] = {}
    for rows, frame in source.blocks:
        clip = _clip_column(frame.columns)
        found = [name for name in frame.columns if name != clip and _is_feature(name)]
        ignored |= dict.fromkeys(name for name in frame.columns if name != clip and not _is_feature(name))
        features = features or _ordered(found)
        if set(found) != set(features):
            raise InvalidInput(f"The keys change after row {rows[0] - 1}. Give every row the same ones.")
        text = trimmed(as_text(frame[clip]).fill_null(""), source.escaped)
        filled = (text != "").to_numpy(writable=True)
        if not filled.all():
            for cells in frame:
                filled[~filled] = (
                    as_text(cells.filter(~filled)).fill_null("").str.strip_chars() != ""
                ).to_numpy()
            frame, text, rows = frame.filter(filled), text.filter(filled), rows[filled]
        if features and len(rows):
            names.append(text)
            numbers.append(rows)
            columns = {name: _numbers(frame[name], rows) for name in features}
            vectors.append(np.hstack(list(columns.values())))
            if any(widths.setdefault(name, part.shape[1]) != part.shape[1] for name, part in columns.items()):
                raise InvalidInput(f"The vectors change length at row {rows[0]}. Give all the same length.")
            check_shape(sum(map(len, numbers)), vectors[0].shape[1])
    if not names:
        return pl.Series(), np.zeros((0, 0), np.float32), None, np.zeros(0, np.int64)
    clips = pl.concat(names)
    kept = slice(-1 if len(clips) > 1 and is_total(clips[-1]) else None)
    return clips[kept], np.vstack(vectors)[kept], feature_names(widths), np.concatenate(numbers)[kept]


def _ordered(features: list[str]) -> list[str]:
    """Numbered features go by their numbers, which is their order in a file without names."""
    is_numbered = len({name.rstrip("0123456789") for name in features}) == 1
    return sorted(features, key=natural_order) if is_numbered else features


def _clip_column(names: list[str]) -> str:
    found = CLIP.matches(names) or [
        name for name in names[:1] if header_key(name) in ("name", "id", "unnamed0")
    ]
    if len(found) != 1:
        raise InvalidInput(f"Call the column of clip names 'clip'. The file's headers are {listing(names)}.")
    return found[0]


def _is_feature(name: str) -> bool:
    return header_key(name) not in _NO_FEATURES and not is_bookkeeping(name)


def _numbers(cells: pl.Series, rows: Rows) -> Vectors:
    """Return a column of numbers, or of lists of numbers, as a matrix."""
    name = cells.name
    if cells.dtype == pl.String and cells.str.starts_with("[").any():
        cells = cells.str.extract_all(r"[^\[\],\s]+")
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if isinstance(cells.dtype, pl.List):
        lengths = cells.list.len().fill_null(0).to_numpy()
        if (wrong := (lengths != lengths[0]) | (lengths == 0)).any():
            raise InvalidInput(f"Row {rows[wrong.argmax()]} has a vector of another length. Mend the row.")
        cells = cells.explode()
    if not cells.dtype.is_numeric():
        cells = as_text(cells)
    numbers = cells.cast(pl.Float32, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = cells.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float32, strict=False)
        if (wrong := (numbers.is_null() & cells.is_not_null()).to_numpy()).any():
            index = int(wrong.argmax())
            raise InvalidInput(
                f"Row {rows[index * len(rows) // len(cells)]}: {cells[index][:40]!r} in the column "
                f"{name[:60]!r} is no number. Mend it, or remove the column if it is no feature."
            )
    return numbers.to_numpy().reshape(len(rows), -1)
