"""How inner loops are compiled, and the scalar functions that they share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract", "arcp", "nsz"}}


def compiled(function: Function) -> Function:
    """Compile on first use and keep the code on disk. It releases the GIL, so fits can share a process."""
    return cast(Function, cast(Any, numba.njit)(cache=True, nogil=True, **_ARITHMETIC)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that makes no array.

    It counts no references, which would cost more than its arithmetic where it is passed many arrays.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, cast(Any, numba.njit)(**options, **_ARITHMETIC)(function))


@compiled
def decay(x: float) -> float:
    """Return exp(x) for x <= 0, floored at exp(-40). Unlike the C library's, it vectorises."""
    y = max(x, -40.0) / 256
    value = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720))))))
    for _ in range(8):
        value *= value
    return value


@compiled
def exp_digamma(x: float) -> float:
    """Return exp(digamma(x)): what a count of x is worth under variational Bayes."""
    shift = 0.0
    while x < 6:
        shift -= 1 / x
        x += 1
    x -= 0.5
    return (x + 1 / (24 * x) - 37 / (5760 * x**3) + 10313 / (2903040 * x**5)) * math.exp(shift)
