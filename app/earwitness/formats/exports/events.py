"""Timed events as one table, and as the files of Raven and Audacity. Each imports again unchanged."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import polars as pl

from earwitness.formats.exports.file_types import Frames, Writer
from earwitness.formats.exports.spreadsheet import escape
from earwitness.formats.limits import MAX_TAGS
from earwitness.printable import printable

# An event may have no band, but Raven wants one, and crowsetta wants its decimals. No backbone hears higher.
NO_BAND = (0.0, 16_000.0)
ENDINGS = {"raven": "selections", "audacity": "labels"}
_RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\tScore"
)


def raven_table(events: Sequence[Mapping[str, Any]]) -> str:
    """Return a selection table: Raven's seven default columns, then the tag and its score."""
    return f"{_RAVEN_HEADER}\n" + "".join(
        f"{_selection(number, event)}\n" for number, event in enumerate(events, 1)
    )


def _raven_sequence(frames: Frames) -> Iterator[bytes]:
    """Over several files Raven's times run on. A file's name and an offset give the place in it."""
    header, numbers = f"{_RAVEN_HEADER}\tBegin File\tBegin Path\tFile Offset (s)\n", count(1)
    for frame in frames:
        running = frame.with_columns(pl.col("start", "end") + pl.col("offset"), within=pl.col("start"))
        lines = (
            f"{_selection(next(numbers), event)}\t{_cell(event['recording'].rpartition('/')[2])}"
            f"\t{_cell(event['recording'])}\t{event['within']:.6f}\n"
            for event in running.iter_rows(named=True)
        )
        yield (header + "".join(lines)).encode()
        header = ""


RAVEN_SEQUENCE = Writer(_raven_sequence, "text/plain; charset=utf-8", "selections.txt")


def _selection(number: int, event: Mapping[str, Any]) -> str:
    return (
        f"{number}\tSpectrogram 1\t1\t{_times(event)}\t{_band(event) or _hertz(*NO_BAND)}"
        f"\t{_cell(event['tag'])}\t{_score(event)}"
    )


def audacity_labels(events: Sequence[Mapping[str, Any]]) -> str:
    """Return a label track. A band has a line of its own, as in Audacity's extended format."""
    return "".join(
        f"{_times(event)}\t{_cell(event['tag'])}\n" + (f"\\\t{band}\n" if (band := _band(event)) else "")
        for event in events
    )


def event_table(events: pl.DataFrame, clips: Iterable[str]) -> pl.DataFrame:
    """One of `clips` that has no event gets a row with only its name, which says that nothing was there."""
    heard = pl.Series("clip", list(clips), pl.String).unique().to_frame()
    rows = pl.concat([events, heard.join(events, "clip", "anti")], how="diagonal_relaxed")
    absent = {edge: pl.lit(None, pl.Float64) for edge in ("low", "high") if edge not in rows}
    return rows.with_columns(**absent).sort("clip", "start", "end", "tag")


def event_files(events: pl.DataFrame, clips: Iterable[str], format: str) -> bytes:
    """Return a zipped folder with a file for each clip, which is empty for one of `clips` with no event."""
    write, packed = raven_table if format == "raven" else audacity_labels, io.BytesIO()
    own = events.sort("start", "end", "tag").rows_by_key("clip", named=True)
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for clip in sorted({*clips, *own}):
            # No name may lead out of the folder that it is unpacked in.
            path = "/".join(part for part in re.split(r"[/\\]", clip) if part.strip(". "))
            archive.writestr(f"events/{path}.{ENDINGS[format]}.txt", write(own.get(clip, [])))
    return packed.getvalue()


def event_zip(format: str) -> Writer:
    """Write the parts of an `event_table` as `event_files`."""

    def write(frames: Frames) -> Iterator[bytes]:
        table = pl.concat(frames)
        yield event_files(table.drop_nulls("tag"), table["clip"].unique(), format)

    return Writer(write, "application/zip", "zip")


def _band(event: Mapping[str, Any]) -> str:
    return "" if event.get("high") is None else _hertz(event.get("low") or 0, event["high"])


def _hertz(low: float, high: float) -> str:
    return f"{round(float(low), 6)}\t{round(float(high), 6)}"


def _score(event: Mapping[str, Any]) -> str:
    score = event.get("score", event.get("probability"))
    return "" if score is None else f"{score:.4f}"


def _times(event: Mapping[str, Any]) -> str:
    return f"{event['start']:.6f}\t{event['end']:.6f}"


@lru_cache(MAX_TAGS)
def _cell(text: str) -> str:
    """Neither format can quote a tab or a line break, and users open both in spreadsheets."""
    name = printable(re.sub(r"[^\S ]|[\x00-\x1f]", " ", text))
    # A spreadsheet would take a leading quote as the start of a quoted cell, and run what is inside it.
    return str(pl.select(escape(pl.lit(name)).str.replace('^"', "'\"")).item())
