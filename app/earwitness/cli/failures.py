"""A command that fails ends with a sentence and an exit code, and never with a traceback."""

import os
import re
import sys
from enum import IntEnum
from typing import Any

import typer
from typer.core import TyperGroup

from earwitness.cli.terminal import note
from earwitness.errors import EarwitnessError
from earwitness.remedies import worded


class Code(IntEnum):
    FAILED = 1
    BAD_INPUT = 2  # also Typer's, for a wrong option
    NOT_FOUND = 3
    CONFLICT = 4
    REFUSED = 5
    UNAVAILABLE = 6
    PARTLY_DONE = 7
    INTERRUPTED = 130
    PIPE_CLOSED = 141


_STATUSES = {
    Code.BAD_INPUT: (400, 413, 422),
    Code.NOT_FOUND: (404,),
    Code.CONFLICT: (409,),
    Code.REFUSED: (401, 403),
    Code.UNAVAILABLE: (421, 429, 502, 503, 504),
}


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()  # so that a full disk or a closed pipe shows here
        except typer.BadParameter as error:
            error.message = error.message.removeprefix("Value error, ")  # Pydantic's, through Typer
            raise
        except BrokenPipeError:
            _drop_output()
            raise typer.Exit(Code.PIPE_CLOSED) from None
        except KeyboardInterrupt as error:
            raise _exit(Code.INTERRUPTED, "Interrupted.", error) from None
        except EarwitnessError as error:
            code = next((code for code, known in _STATUSES.items() if error.status in known), Code.FAILED)
            command = self.commands[ctx.invoked_subcommand]
            flags = {str(p.name): p.opts[0] for p in command.params if p.opts[0].startswith("--")}
            message = with_flags(worded(error.explained, "command"), flags)
            raise _exit(code, f"Error: {message}", error) from None
        except OSError as error:
            if error.filename is None:
                _drop_output()
                raise _exit(Code.FAILED, f"Error: {error.strerror or error}.", error) from None
            raise _exit(Code.BAD_INPUT, f"Error: {error.filename}: {error.strerror}.", error) from None


def with_flags(message: str, flags: dict[str, str]) -> str:
    """A message puts the name of an option in backticks."""
    return re.sub(r"`(\w+)`", lambda option: flags.get(option[1], option[0]), message)


def _exit(code: Code, message: str, error: BaseException) -> typer.Exit:
    note(message, "red")
    for line in getattr(error, "__notes__", ()):
        note(line)
    return typer.Exit(code)


def _drop_output() -> None:
    """Python flushes again as it exits, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
