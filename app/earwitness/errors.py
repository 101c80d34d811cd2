"""Errors that are meant for the user. Each message names the cause and the fix."""

import re
from http import HTTPStatus
from typing import ClassVar

from earwitness.remedies import explained
from earwitness.replies import Advice, Problem


class EarwitnessError(Exception):
    status: ClassVar[int] = 500

    def __init__(self, cause: str, remedy: Advice | None = None) -> None:
        """`remedy` is for a fix that is a call, a command or a page, depending on who reads it."""
        self.explained = explained(cause, remedy)
        super().__init__(self.explained["detail"])

    def problem(self) -> Problem:
        return {**problem(self.status, ""), **self.explained}


class Unauthorized(EarwitnessError):
    status = 401


class Forbidden(EarwitnessError):
    status = 403


class NotFound(EarwitnessError):
    status = 404


class Conflict(EarwitnessError):
    """The request is well formed, but what is stored does not allow it."""

    status = 409


class TooLarge(EarwitnessError):
    status = 413


class InvalidInput(EarwitnessError, ValueError):
    status = 422


class TooMany(EarwitnessError):
    status = 429


class Unavailable(EarwitnessError):
    """Something outside the service, such as a download, cannot be had."""

    status = 503


class Outage(Unavailable):
    """The service's own database or object store fails. A job that meets this is tried again."""


class DiskFull(Outage):
    def __init__(self) -> None:
        super().__init__("The service's disk is full, so nothing was stored. Free some space, and try again.")


class GpuFull(Unavailable):
    def __init__(self, device: str, what: str) -> None:
        super().__init__(
            f"The device {device} has no memory for {what}. Free some, or set EARWITNESS_DEVICE=cpu."
        )


class OutOfMemory(EarwitnessError):
    status = 507

    def __init__(self, who: str, error: Exception) -> None:
        # As NumPy and torch word it.
        wanted = re.search(r"allocate ([0-9.]+ (?:[KMGTPE]iB|bytes))", str(error))
        super().__init__(
            f"{who} ran out of memory{f' when it needed {wanted[1]} more' if wanted else ''}. "
            "Ask for less at once, such as fewer tags, annotators or clips, or give it more memory."
        )


def problem(status: int, detail: str) -> Problem:
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
