"""Dates, with or without a time of day, as tools and spreadsheets write them. One with no zone is UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from earwitness.formats.cells.table import Column
from earwitness.formats.options import Dates
from earwitness.timing import LATEST

# The other spellings cover these too, but take ten times as long.
_ISO = [f"%Y-%m-%d{gap}%H:%M:%S%.f{zone}" for gap in "T " for zone in ("%#z", "", " UTC")]
_HOURS_EAST = {
    **dict.fromkeys(("", "z", "utc", "gmt", "wet"), 0),
    **{"bst": 1, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11},
    **{"nzst": 12, "nzdt": 13, "edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7},
    **{"pdt": -7, "pst": -8},
}
_CLOCK = (
    r"^(?<before>.*?)[t _,]+(?:at )?(?<h>[01]?[0-9]|2[0-3]):(?<m>[0-5][0-9])"
    r"(?::(?<s>[0-5][0-9](?:[.,][0-9]+)?))? ?(?:(?<half>[ap])\.?m\.?)? ?(?<zone>[a-z]{1,4})? ?"
    r"(?:(?<sign>[+-])(?<zh>[01]?[0-9]):?(?<zm>[0-5][0-9])?)?(?<after> [0-9]{4})?(?: \(.*\))?$"
)
_PLAIN_DAYS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_NUMBERS = re.compile(r"\d\d?([./]\s?\d\d?[./]\s?\d\d(\d\d)?|-\d\d?-\d{4})")
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|[-/.,]")
_MOST_DAYS = 50_000  # more spellings than a century has days


class Moments(NamedTuple):
    seconds: pl.Series  # since 1970. Null for what is no date, or could be two
    is_ambiguous: bool  # whether day and month cannot be told apart


def read_dates(texts: pl.Series, order: Dates | None = None) -> Moments:
    """`texts` are all of a column's, because one date can show how the others are meant."""
    micros = pl.repeat(None, len(texts), dtype=pl.Int64, eager=True)
    for form in _ISO:
        if texts.head(100).str.to_datetime(form, time_unit="us", strict=False).count():
            found = texts.str.to_datetime(form, time_unit="us", strict=False).dt.epoch("us")
            micros = micros.fill_null(found.set((found < 0).fill_null(True), None))  # 01-02-03 is not year 1
    rest = (micros.is_null() & texts.str.contains("[0-9]")).arg_true()
    others, is_ambiguous = _other_spellings(texts.gather(rest), order)
    # NumPy divides as Python does, so that a time is the same number from a file and from a request.
    seconds = pl.Series(micros.scatter(rest, others).to_numpy() / 1e6).fill_nan(None)
    return Moments(seconds.set(~seconds.is_between(0, LATEST, "left").fill_null(False), None), is_ambiguous)


def _other_spellings(texts: pl.Series, order: Dates | None) -> tuple[pl.Series, bool]:
    texts = texts.str.slice(0, 100).str.normalize("NFKC").str.to_lowercase()
    texts = texts.str.replace(r"^(\d{8})[t_ ]?(\d\d)(\d\d)(\d\d)(\D|$)", "$1 $2:$3:$4$5")
    parts = texts.str.extract_groups(_CLOCK).struct.unnest()
    days = Column.of(
        (parts["before"] + parts["after"].fill_null("")).fill_null(texts).str.replace(r"^\d{9}.*", "")
    )
    midnights, is_ambiguous = _midnights(days.values.to_list(), order)

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    hour = (number("h") % 12 + 12 * (pl.col("half") == "p")).fill_null(number("h"))
    zone = pl.col("zone").fill_null("").replace_strict(_HOURS_EAST, default=None, return_dtype=pl.Int64)
    east = 60 * zone + (60 * number("zh") + number("zm")) * pl.when(sign="-").then(-1).otherwise(1)
    clock = parts.select((60 * (60 * hour + number("m") - east) + number("s")) * 1e6).to_series()
    micros = midnights.gather(days.codes) * 10**6 + clock.round().cast(pl.Int64)
    return micros.fill_null(_since_1970(texts)), is_ambiguous


def _since_1970(texts: pl.Series) -> pl.Series:
    """Since 2001 such a count has 10 digits in seconds, and 3 more for each finer unit."""
    digits = texts.str.extract_groups(r"^([12][0-9]{9})((?:[0-9]{3}){0,3})(?:\.([0-9]+))?$").struct.unnest()
    fraction = (digits["2"] + digits["3"].fill_null("")).str.pad_end(6, "0").str.slice(0, 6)
    return (digits["1"] + fraction).cast(pl.Int64)


def _midnights(days: list[str], order: Dates | None) -> tuple[pl.Series, bool]:
    if len(days) > _MOST_DAYS:
        return pl.Series([None] * len(days), dtype=pl.Int64), False
    day_first, month_first = (
        pl.Series([_midnight(day, forms) for day in days], dtype=pl.Int64)
        for forms in (_DAY_FIRST, _MONTH_FIRST)
    )
    if order is None and day_first.count() != month_first.count():
        order = "day-first" if day_first.count() > month_first.count() else "month-first"
    if order is None and not day_first.equals(month_first) and not all("." in day for day in days if day):
        return day_first.set(day_first.ne_missing(month_first), None), True
    return month_first if order == "month-first" else day_first, False  # only that order is written with dots


def _midnight(day: str, with_numbers: tuple[str, ...]) -> int | None:
    words = " ".join(_FILLER.sub(" ", day).replace("sept ", "sep ").split())
    if len(words) < 6 or (words.isdigit() and len(words) != 8):
        return None
    for form in with_numbers if _NUMBERS.fullmatch(day) else _PLAIN_DAYS:
        with suppress(ValueError):
            return int(datetime.strptime(words, form).replace(tzinfo=UTC).timestamp())
    return None
