"""A consensus as tables and records, for the service and for `earwitness aggregate` alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from earwitness.conduct import COUNTS
from earwitness.formats.exports.votes import TAG_PREFIX
from earwitness.json_templates import JsonTemplate
from earwitness.rates import RATE_FIELDS, RATES, evident, pooled
from earwitness.replies import Conduct, Convergence, Estimate, EventRating, EventScore, Rate, Rates, TagRates

Floats = NDArray[np.floating]
_SCORE = {**dict.fromkeys(COUNTS, pl.Int64), "accuracy": pl.Float64}
_ESTIMATES = [name for name, kind in EventRating.__annotations__.items() if kind is Estimate]
_EVENT_SCORE = {
    name: pl.Int64 if kind is int else pl.Float64 for name, kind in EventScore.__annotations__.items()
}
_PACE = {"median_seconds": pl.Float64, "with_audio": pl.Int64, "faster_than_clip": pl.Int64}


def per_tag(clips: pl.Series, tags: Sequence[str], values: Floats) -> pl.DataFrame:
    columns = zip(tags, np.ascontiguousarray(values.T), strict=True)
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
    conduct: Sequence[Conduct],
    timed: bool = False,
) -> pl.DataFrame:
    """`rates` is (annotators, RATES). A run that is `timed` has further columns."""
    return pl.DataFrame(
        {
            "annotator": pl.Series(names, dtype=pl.String),
            "annotations": pl.Series(counts, dtype=pl.Int64),
            "competence": pl.Series(competence, dtype=pl.Float64),
            "flags": _text(flags),
            **dict(zip(RATES, rates.T, strict=True)),
            "evidence": _text([" ".join(one["sentence"] for one in each["evidence"]) for each in conduct]),
            "copies": _text(
                [orjson.dumps(each["copies"]).decode() if each["copies"] else None for each in conduct]
            ),
            "changed_at": _text([each["changed_at"] for each in conduct]),
            **_spread("gold_", [each["gold"] for each in conduct], _SCORE | {"crowd_accuracy": pl.Float64}),
            **_spread("", [each["pace"] for each in conduct], _PACE),
            **(_on_events([each.get("events") for each in conduct]) if timed else {}),
        }
    ).fill_nan(None)


def _on_events(ratings: Sequence[Any]) -> dict[str, pl.Series]:
    values = [own and {name: own[name]["value"] for name in _ESTIMATES} for own in ratings]
    return {
        **_spread("", ratings, {"marks": pl.Int64, "hours": pl.Float64}),
        **_spread("event_", values, dict.fromkeys(_ESTIMATES, pl.Float64)),
        **_spread("event_", ratings, dict.fromkeys(("f1", "splits", "merges", "matched"), pl.Float64)),
        **_spread("event_gold_", [own and own["gold"] for own in ratings], _EVENT_SCORE),
    }


def rounds(names: Sequence[str], conduct: Sequence[Conduct]) -> pl.DataFrame:
    results = [result for each in conduct for result in each["rounds"]]
    return pl.DataFrame(
        {
            "annotator": _text(
                [name for name, each in zip(names, conduct, strict=True) for _ in each["rounds"]]
            ),
            **_spread("", results, {"round": pl.String, "answers": pl.Int64}),
            **_spread("consensus_", [result["consensus"] for result in results], _SCORE),
            **_spread("gold_", [result["gold"] for result in results], _SCORE),
        }
    )


def _text(cells: Sequence[str | None]) -> pl.Series:
    return pl.Series([cell or None for cell in cells], dtype=pl.String)


def _spread(
    prefix: str, records: Sequence[Mapping[str, Any] | None], fields: Mapping[str, Any]
) -> dict[str, pl.Series]:
    return {
        prefix + name: pl.Series([record and record[name] for record in records], dtype=kind)
        for name, kind in fields.items()
    }


def convergence(fitted: Any) -> Convergence | None:
    if (found := fitted.convergence) is None:
        return None
    return {
        "converged": bool(found.converged),
        "rounds": int(found.rounds),
        "change": float(found.change),
        "log_likelihood": round(found.log_likelihood, 3) if np.isfinite(found.log_likelihood) else None,
    }


def named(figures: list[list[float]]) -> Rates:
    """Turn (RATES, RATE_FIELDS) into a record."""
    hits, alarms = (cast(Rate, dict(zip(RATE_FIELDS, own, strict=True))) for own in figures)
    return {"hit_rate": hits, "false_alarm_rate": alarms}


def rates_of(tags: Sequence[str], rates: NDArray[np.float64], with_tags: bool) -> Iterator[TagRates]:
    """Yield each annotator's pooled rates, and those per tag as JSON text that only orjson can write."""
    template = JsonTemplate(tags, RATES, RATE_FIELDS)
    for by_tag, overall in zip(evident(rates), pooled(rates).round(6).tolist(), strict=True):
        yield {**named(overall), "tags": cast(dict[str, Rates], template.fill(by_tag)) if with_tags else {}}
