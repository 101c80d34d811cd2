"""The geometry of the charts. Templates draw them, so that names stay escaped text."""

import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from typing import Any

from earwitness.web.wording import known

# Where a heat map's colour changes. False alarms are rare, so their steps are close near zero.
STEPS = {
    "hit_rate": (0.2, 0.4, 0.6, 0.8, 0.95),
    "false_alarm_rate": (0.01, 0.02, 0.05, 0.1, 0.25),
    "weight": (0.5, 0.75, 1.0, 1.5, 2.0),
}
EVIDENCE = (1, 4, 16)  # the numbers of cases at which a square grows
TAGS_AT_ONCE = 60


def shade(measure: str, value: float) -> int:
    """From 0, the worst, to 5."""
    step = bisect(STEPS[measure], value)
    return len(STEPS[measure]) - step if measure == "false_alarm_rate" else step


def weight(cases: float) -> int:
    return bisect(EVIDENCE, cases)


def place(value: float, low: float = 0, high: float = 1) -> str:
    """Return a value's place along an axis, as an SVG length."""
    return f"{100 * min(max((value - low) / ((high - low) or 1), 0), 1):.2f}%"


def ticks(low: float, high: float, most: int = 6, units: Sequence[float] = ()) -> list[float]:
    """Return round numbers between the two: multiples of one of `units`, or else decimal ones."""
    least = (high - low) / most or 1
    decimal = [factor * 10.0 ** math.floor(math.log10(least)) for factor in (1, 2, 5, 10)]
    step = next(step for step in (*(units if least > 1 else ()), *decimal) if step >= least)
    return [round(n * step, 9) for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


def time_ticks(duration: float) -> list[float]:
    """Leave out a tick whose label would run off the end."""
    seconds = (2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400)
    return [tick for tick in ticks(0, duration, 10, seconds) if tick < 0.95 * duration]


def curves(history: Sequence[Mapping[str, Any]], width: int, height: int) -> dict[str, Any]:
    """Lay out the loss per epoch, from zero up."""
    series = {
        name: [(epoch["epoch"], epoch[name]) for epoch in history if known(epoch[name])]
        for name in ("loss", "validation_loss")
    }
    last = max(len(history), 2)
    top = 1.05 * max((loss for points in series.values() for _, loss in points), default=0) or 1

    def x(epoch: float) -> float:
        return round(width * (epoch - 1) / (last - 1), 1)

    def y(loss: float) -> float:
        return round(height * (1 - loss / top), 1)

    return {
        # The first point is doubled so that a single epoch shows as a dot.
        "lines": {
            name: " ".join(f"{x(epoch)},{y(loss)}" for epoch, loss in [points[0], *points])
            for name, points in series.items()
            if points
        },
        "x": [(x(tick), f"{tick:g}") for tick in ticks(1, last, 8) if tick % 1 == 0],
        "y": [(y(tick), f"{tick:g}") for tick in ticks(0, top, 5)],
    }
