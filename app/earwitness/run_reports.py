"""A consensus as tables and records, for the service and for `earwitness aggregate` alike."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness.formats.exports.votes import TAG_PREFIX
from earwitness.json_templates import JsonTemplate
from earwitness.rates import RATE_FIELDS, RATES, evident, pooled
from earwitness.replies import Rate, Rates, TagRates

Floats = NDArray[np.floating]


def per_tag(clips: pl.Series, tags: Sequence[str], values: Floats) -> pl.DataFrame:
    columns = zip(tags, values.T, strict=True)
    series = (pl.Series(TAG_PREFIX + tag, cells, nan_to_null=True) for tag, cells in columns)
    return pl.DataFrame([clips.alias("clip"), *series])


def labels(
    clips: pl.Series, tags: Sequence[str], yes: NDArray[np.bool_], chances: Floats, single: bool
) -> pl.DataFrame:
    """A tag that nobody was asked about is null."""
    if not single:
        return per_tag(clips, tags, np.where(np.isnan(chances) & ~yes, np.nan, yes)).cast(
            {pl.Float64: pl.Int8}
        )
    rows, columns = np.nonzero(yes)
    blank = pl.repeat(None, len(clips), dtype=pl.String, eager=True)
    return pl.DataFrame(
        {"clip": clips, "label": blank.scatter(rows, pl.Series(tags, dtype=pl.String)[columns])}
    )


def annotators(
    names: Sequence[str],
    counts: Sequence[int],
    competence: Sequence[float | None],
    flags: Sequence[str],
    rates: Floats,
) -> pl.DataFrame:
    """`rates` is (annotators, RATES)."""
    return pl.DataFrame(
        {
            "annotator": pl.Series(names, dtype=pl.String),
            "annotations": pl.Series(counts, dtype=pl.Int64),
            "competence": pl.Series(competence, dtype=pl.Float64),
            "flags": pl.Series([own or None for own in flags], dtype=pl.String),
            **dict(zip(RATES, rates.T, strict=True)),
        }
    ).fill_nan(None)


def named(figures: list[list[float]]) -> Rates:
    """Turn (RATES, RATE_FIELDS) into a record."""
    hits, alarms = (cast(Rate, dict(zip(RATE_FIELDS, own, strict=True))) for own in figures)
    return {"hit_rate": hits, "false_alarm_rate": alarms}


def rates_of(tags: Sequence[str], rates: NDArray[np.float64], with_tags: bool) -> Iterator[TagRates]:
    """Yield each annotator's pooled rates, and those per tag as JSON text that only orjson can write."""
    template = JsonTemplate(tags, RATES, RATE_FIELDS)
    for by_tag, overall in zip(evident(rates), pooled(rates).round(6).tolist(), strict=True):
        yield {**named(overall), "tags": cast(dict[str, Rates], template.fill(by_tag)) if with_tags else {}}
