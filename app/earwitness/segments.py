"""The name of a part of a recording: `RECORDING#t=START,END`, in seconds, as in the W3C's media fragments."""

import re
from typing import TYPE_CHECKING, NamedTuple

from earwitness.names import AUDIO_EXTENSION, file_key

if TYPE_CHECKING:  # the client uses this module, and starts without Polars
    import polars as pl

MARK = "#t="
SLIVER_SECONDS = 0.1  # lossy codecs pad a recording by up to this much
FILE_SUFFIX = ".wav"  # of a segment that is written out, which other tools then name in their answers
_TIME = r"(?:[0-9]{1,6}:){0,2}(?:[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)"  # 90.5, 01:30.5 or 0:01:30.5
_NAME = re.compile(rf"(.+){MARK}(?:npt:)?({_TIME})?, ?({_TIME})({re.escape(FILE_SUFFIX)})?")


class Span(NamedTuple):
    start: float
    end: float


def name_of(recording: str, start: float, end: float) -> str:
    """Times are written to the microsecond, with no trailing zeros, so that a span has one name."""
    first, last = (f"{abs(time):.6f}".rstrip("0").rstrip(".") for time in (start, end))
    return f"{recording}{MARK}{first},{last}"


def split(name: str) -> tuple[str, Span | None]:
    """Return the recording and the span. A name that gives no span of some length is a whole recording's."""
    if MARK not in name or not (match := _NAME.fullmatch(name)):
        return name, None
    if match[4] and not re.search(rf"(?i){AUDIO_EXTENSION}$", match[1]):
        return name, None
    span = Span(_seconds(match[2] or "0"), _seconds(match[3]))
    return (match[1], span) if span.start < span.end else (name, None)


def whole_key(name: str) -> str | None:
    """Return the file name by which a segment finds its recording."""
    recording, span = split(name)
    return file_key(recording) if span else None


def canonical(name: str) -> str:
    """`a.wav#t=3.0,6.00` is `a.wav#t=3,6`. Other names stay as they are."""
    recording, span = split(name)
    return name_of(recording, *span) if span else name


def canonical_names(names: "pl.Series") -> "pl.Series":
    """`canonical` for a column of text."""
    marked = names.filter(names.str.contains(MARK, literal=True)).unique()
    changed = {name: new for name in marked if (new := canonical(name)) != name}
    return names.replace(changed) if changed else names


def _seconds(time: str) -> float:
    return round(sum(float(part) * 60.0**place for place, part in enumerate(reversed(time.split(":")))), 6)
