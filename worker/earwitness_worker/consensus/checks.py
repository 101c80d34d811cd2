"""Checks on the numbers that callers pass."""

from numbers import Integral

from earwitness.errors import InvalidInput


def check_count(name: str, value: object, least: int = 0, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        allowed = f"{least} or more" if most is None else f"from {least} to {most:,}"
        raise InvalidInput(f"`{name}` must be a whole number, {allowed}, not {value!r}.")
