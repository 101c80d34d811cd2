"""How figures read, on a page and in the report. One with no evidence behind it is a dash."""

import math
from typing import TypeGuard

from earwitness.choices import Method

DASH = "\N{EN DASH}"
METHODS: dict[Method, str] = {
    "hierarchical": "Hierarchical",
    "mace": "MACE",
    "dawid-skene": "Dawid-Skene",
    "majority": "Majority vote",
    "any": "Any yes",
}


def known(value: float | None) -> TypeGuard[float]:
    return value is not None and not math.isnan(value)


def figure(value: float | None, spec: str = "z.2f") -> str:
    return format(value, spec).replace("-", "\N{MINUS SIGN}") if known(value) else DASH


def percent(value: float | None) -> str:
    """Keep a decimal near the ends, where a whole number would claim never or always."""
    if not known(value):
        return DASH
    if 0 < value < 0.0005 or 0.9995 <= value < 1:
        return "<0.1%" if value < 0.5 else ">99.9%"
    return f"{value:.1%}" if 0 < value < 0.0995 or 0.99 < value < 1 else f"{value:.0%}"


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}" if noun else f"{number:,}"
