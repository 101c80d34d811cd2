"""How inner loops are compiled, and the scalar functions that they share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract", "arcp", "nsz"}}

# Single precision fits twice the numbers in a register and in the cache. A plain constant would widen them.
ONE, LOWEST = np.float32(1), np.float32(-60)
LN_2, LOG2_E = np.float32(math.log(2)), np.float32(1 / math.log(2))
EXP_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(6, -1, -1))
LOG_SERIES = tuple(np.float32(2 / power) for power in (7, 5, 3, 1))
ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))
MANTISSA, BIAS = 23, 127


def compiled(function: Function) -> Function:
    """Compile on first use and keep the code on disk. It releases the GIL, so fits can share a process."""
    return cast(Function, cast(Any, numba.njit)(cache=True, nogil=True, **_ARITHMETIC)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only compiled code calls, and that makes no array.

    It counts no references, which would cost more than its arithmetic where it is passed many arrays.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, cast(Any, numba.njit)(**options, **_ARITHMETIC)(function))


def summing(function: Function) -> Function:
    """Compile, and let a loop's sums be taken in any order, so that it vectorises. Keep them in doubles."""
    options = _ARITHMETIC | {"fastmath": {"reassoc", *_ARITHMETIC["fastmath"]}}
    return cast(Function, cast(Any, numba.njit)(cache=True, nogil=True, **options)(function))


@compiled
def exp32(x: Any) -> Any:
    """Return exp(x) in single precision, for x from -60 to 60. Unlike the C library's, it vectorises."""
    x = min(max(np.float32(x), LOWEST), -LOWEST)
    power = np.rint(x * LOG2_E)
    rest, (a, b, c, d, e, f, g) = x - power * LN_2, EXP_SERIES
    value = (((((a * rest + b) * rest + c) * rest + d) * rest + e) * rest + f) * rest + g
    return value * np.int32((np.int32(power) + BIAS) << MANTISSA).view(np.float32)


@compiled
def log32(x: Any) -> Any:
    """Return the logarithm of a positive number in the same way."""
    bits = np.float32(x).view(np.int32)
    power = np.int32(np.int32(bits - ROOT_HALF) >> MANTISSA)
    rest = np.int32(bits - (power << MANTISSA)).view(np.float32)
    z, (a, b, c, d) = (rest - ONE) / (rest + ONE), LOG_SERIES
    return np.float32(power) * LN_2 + z * (((a * z * z + b) * z * z + c) * z * z + d)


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
