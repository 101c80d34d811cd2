"""The files that Raven and Audacity read timed events from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from earwitness.formats.exports.spreadsheet import escape
from earwitness.printable import printable

# An event has no band, but Raven wants one, and crowsetta wants its decimals. No backbone hears higher.
_HIGHEST_HZ = 16_000.0
_RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
    "\tAnnotation\tScore\n"
)


def raven_table(events: Sequence[Mapping[str, Any]]) -> str:
    """Return a selection table: Raven's seven default columns, then the tag and its score."""
    return _RAVEN_HEADER + "".join(
        f"{number}\tSpectrogram 1\t1\t{_times(event)}\t0.0\t{_HIGHEST_HZ}\t{tag}\t{event['score']:.4f}\n"
        for number, (event, tag) in enumerate(_with_cells(events), 1)
    )


def audacity_labels(events: Sequence[Mapping[str, Any]]) -> str:
    """Return a label track in Audacity's standard format."""
    return "".join(f"{_times(event)}\t{tag}\n" for event, tag in _with_cells(events))


def _times(event: Mapping[str, Any]) -> str:
    return f"{event['start']:.6f}\t{event['end']:.6f}"


def _with_cells(events: Sequence[Mapping[str, Any]]) -> Iterable[tuple[Mapping[str, Any], str]]:
    """Neither format can quote a tab or a line break, and users open both in spreadsheets."""
    names = (re.sub(r"[^\S ]|[\x00-\x1f]", " ", event["tag"]) for event in events)
    tags = pl.Series([printable(name) for name in names], dtype=pl.String)
    # A spreadsheet would take a leading quote as the start of a quoted cell, and run what is inside it.
    cells = pl.select(escape(pl.lit(tags)).str.replace('^"', "'\"")).to_series()
    return zip(events, cells, strict=True)
