"""Give a folder's rows the recording and annotator that their paths name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import listing
from earwitness.formats.cells.times import span_headers
from earwitness.formats.containers.contents import Contents
from earwitness.formats.options import ReadOptions
from earwitness.formats.timed import raven
from earwitness.formats.timed.alignment import (
    aligned,
    annotator_column_in,
    clip_column_in,
    column_in,
    with_offsets,
)
from earwitness.formats.timed.arrangement import Lacks, Source, sources
from earwitness.formats.timed.joining import Folder
from earwitness.formats.timed.recordings import Recordings


@dataclass(frozen=True)
class Gathered:
    contents: Contents
    options: ReadOptions  # for reading those
    people: list[str]  # with those who have no row
    is_per_recording: bool
    remark: str


def gather(folder: Folder, options: ReadOptions, stored: Recordings, beside: Sequence[str]) -> Gathered:
    """`beside` are the audio files in the folder."""
    tables = [names for names in set(map(tuple, folder.headers.values())) if names]
    _check_all_timed(folder, tables, options)
    lacks = Lacks(
        recording=not tables or not all(clip_column_in(names, options) for names in tables),
        annotator=options.kind == "annotations"
        and not options.annotator
        and (not tables or not all(annotator_column_in(names, options) for names in tables)),
    )
    written = {
        cell
        for _, frame in folder.blocks
        if (name := clip_column_in(frame.columns, options))
        for cell in frame[name].drop_nulls().unique()
    }
    nearby = Recordings(written or {name.rpartition("/")[2] for name in beside})
    found = sources(folder.paths, options.paths, lacks, Recordings([*stored.names, *nearby.names]))
    for role in Lacks._fields:
        if getattr(lacks, role) and not all(getattr(source, role) for source in found.values()):
            raise InvalidInput(f"The files do not name their {role}. Put {{{role}}} in `paths`.")
    named = pl.DataFrame([found[path] for path in folder.paths], list(Source._fields), orient="row")
    completed = {name: nearby.completed(name) for name in named["recording"].unique()}
    named = named.select(clip=pl.col("recording").replace(completed), annotator="annotator")
    if not lacks.annotator:
        named = named.drop("annotator")

    usual: dict[str, str] = {}
    blocks = [aligned(block, named[folder.files_of(block[0])], options, usual) for block in folder.blocks]
    blocks = with_offsets([block for block in blocks if len(block[0])] or blocks)
    has_rows = np.zeros(len(named), bool)
    for rows, _ in blocks:
        has_rows[folder.files_of(rows)] = True
    # A table for many recordings that has no rows names none.
    is_one = [
        not clip_column_in(folder.headers[path], options)
        or raven.is_named_after_sound(path)
        or bool(stored.like(clip) or nearby.like(clip))
        for path, clip in zip(folder.paths, named["clip"], strict=True)
    ]
    silent = ~has_rows & np.array(is_one) & (named["clip"] != "").to_numpy()
    blocks.append((np.array([0, *folder.ends])[:-1][silent] + 1, named.filter(silent)))
    if not has_rows.any():
        nothing = dict.fromkeys(("start", "end", usual.get("tag", "tag")), pl.lit(""))
        blocks, options = (
            [(blocks[-1][0], blocks[-1][1].with_columns(**nothing))],
            replace(options, format="events"),
        )

    said = [
        f"{role} {text!r}" for role, text in found[folder.paths[0]]._asdict().items() if getattr(lacks, role)
    ]
    remark = (
        f"By its path, {folder.paths[0][:200]!r} is of the {' and the '.join(said)}. If not, set `paths`."
    )
    is_per_recording = lacks.recording or (
        bool(written)
        and all(map(raven.is_named_after_sound, folder.paths))
        and all(map(nearby.like, named["clip"].filter(has_rows)))
    )
    people = named["annotator"].unique().sort().to_list() if lacks.annotator else []
    options = replace(options, clip_column="clip", annotator_column=None)
    contents = Contents("folder", blocks, escaped=True, encoding=folder.encoding)
    return Gathered(contents, options, people, is_per_recording, remark * bool(said))


def _check_all_timed(folder: Folder, tables: Sequence[Sequence[str]], options: ReadOptions) -> None:
    """A stray note among label files would otherwise say that nothing was heard."""
    untimed = [
        names
        for names in tables
        if not column_in(names, options.start_column, [*filter(None, [span_headers(names)["start"]])])
    ]
    is_per_recording = any(not clip_column_in(names, options) and len(names) < 2 for names in untimed)
    if untimed and (len(untimed) < len(tables) or is_per_recording):
        path = next(path for path, names in folder.headers.items() if tuple(names) in untimed)
        raise InvalidInput(
            f"{path[:200]!r} has no column of starts in seconds among {listing(folder.headers[path], 5)}. "
            "Name the columns as in the others, or move it out. Send a table of who listened as `listened`."
        )
