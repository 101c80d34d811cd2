"""An annotator's rates, and how they are pooled over the tags."""

from typing import Any, Final

import numpy as np
from numpy.typing import DTypeLike, NDArray

RATES: Final = ("hit_rate", "false_alarm_rate")
RATE_FIELDS = ("value", "low", "high", "count", "of")  # in their stored order
_PAIRS_AT_ONCE = 30_000
Z_90 = 1.645
FEWEST_CASES = 0.05  # fewer read as "0.0", and the rate is then only what is known of other people and tags


def stacked(fitted: Any, dtype: DTypeLike = np.float64, people: Any = slice(None)) -> NDArray[Any]:
    """Return a fitted consensus's rates as (annotators, tags, RATES, RATE_FIELDS)."""
    rates: NDArray[Any] = fitted.rates[:, :, people].transpose(2, 3, 0, 1).astype(dtype, "C")
    rates[:, ~fitted.heard, 0, :3] = np.nan
    return rates


def in_parts(people: NDArray[Any], tags: int) -> list[NDArray[Any]]:
    """Split annotators into runs whose rates fit in the cache."""
    return np.array_split(people, 1 + len(people) * tags // _PAIRS_AT_ONCE)


def pooled_fit(fitted: Any) -> NDArray[np.float64]:
    """Pool a fitted consensus's rates, to (annotators, RATES, RATE_FIELDS)."""
    parts = in_parts(np.arange(len(fitted.competence)), len(fitted.heard))
    return np.concatenate([pooled(stacked(fitted, np.float32, part)) for part in parts])


def evident(rates: NDArray[Any]) -> NDArray[Any]:
    """Blank the value and interval of those (..., RATE_FIELDS) that have no case behind them."""
    shown = rates.copy()
    shown[rates[..., -1] < FEWEST_CASES, :3] = np.nan
    return shown


def evidence(present: NDArray[Any], absent: NDArray[Any]) -> NDArray[Any]:
    """How much a tag says about hits minus false alarms: it takes cases of both kinds."""
    return np.asarray(present * absent / np.maximum(present + absent, 1e-9))


def tag_weights(present: NDArray[Any], absent: NDArray[Any]) -> NDArray[Any]:
    """Mantel and Haenszel's weights. Where no tag has cases of both kinds, the numbers of cases decide."""
    return np.asarray(evidence(present, absent) + 1e-6 * (present + absent))


def pooled(rates: NDArray[Any]) -> NDArray[np.float64]:
    """Pool (annotators, tags, RATES, RATE_FIELDS) over the tags, with Wilson's interval.

    A tag weighs the same in both rates, so that competence is their difference. Were each weighted by its
    own cases, someone who always ticks the commonest tag would have many hits and few false alarms.
    """
    # As (RATES, annotators, tags), where the sums run along memory.
    value, count, of = (
        np.array(rates[..., RATE_FIELDS.index(name)].transpose(2, 0, 1), np.float64, order="C")
        for name in ("value", "count", "of")
    )
    unrated = np.isnan(value)
    value[unrated] = of[unrated] = 0
    weight = tag_weights(*of) * ~unrated.any(0)
    weight = np.where(weight.any(-1, keepdims=True), weight, of)  # one rate may stand alone
    total = weight.sum(-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = (weight * value).sum(-1) / total
        cases = total**2 / np.nansum(weight**2 / np.maximum(of, weight), axis=-1)  # Kish's effective number
        centre = (mean * cases + Z_90**2 / 2) / (cases + Z_90**2)
        reach = Z_90 * np.sqrt(mean * (1 - mean) * cases + Z_90**2 / 4) / (cases + Z_90**2)
    return evident(np.array([mean, centre - reach, centre + reach, np.nansum(count, -1), of.sum(-1)]).T)
