"""Printing. Results go to standard output, and notes and progress to standard error.

Names come from strangers' files, so all text passes through `plain`, and none is read as markup.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from earwitness.printable import printable

if TYPE_CHECKING:
    from earwitness.client import Progress

Result = TypeVar("Result")
Cell = str | int | float | Text | None
SHOWN_ROWS = 20


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with a code of its own


def _console(stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    return _Console(file=stream, width=None if stream.isatty() else 10_000)  # a pipe gets whole lines


def plain(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style)


def say(text: str = "", style: str = "") -> None:
    _console().print(plain(text, style), soft_wrap=True)


def note(text: str, style: str = "yellow") -> None:
    _console(stderr=True).print(plain(text, style), soft_wrap=True)


def show(result: Result, as_json: bool, view: Callable[[Result], object]) -> None:
    if as_json:
        print(json.dumps(result, indent=2 if sys.stdout.isatty() else None))
    else:
        view(result)


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Columns of numbers are set to the right, and one that is empty throughout is left out."""
    cells = list(rows)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    kept = [index for index in range(len(headers)) if any(row[index] != "" for row in cells)]
    for index in kept:
        numeric = any(isinstance(row[index], int | float) for row in cells)
        grid.add_column(plain(headers[index]), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        grid.add_row(*(_cell(row[index]) for index in kept))
    if cells:
        _console().print(grid)


def _cell(value: Cell) -> Text:
    return value if isinstance(value, Text) else plain(value if isinstance(value, str) else figure(value))


def figure(value: float | None, digits: int = 2) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:z.{digits}f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def rows_wanted(limit: int | None, as_json: bool) -> int | None:
    """A table is cut to fit a screen, and JSON is whole, unless `--limit` says otherwise."""
    return (None if as_json else SHOWN_ROWS) if limit is None else limit or None


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """Yield a function that reports progress. The bar is drawn only on a terminal, and leaves no trace."""
    from rich import progress

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=_console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not sys.stderr.isatty(),
    )
    stages: dict[Any, progress.TaskID] = {}
    warned: set[str] = set()

    def report(now: "Progress") -> None:
        if now.warning and now.warning not in warned:
            warned.add(now.warning)
            note(now.warning)
        bar.start()  # not before there is something to show, so that a quick command can print or ask
        if (stage := (now.job, now.stage)) not in stages:
            if stages:
                bar.remove_task(stages.popitem()[1])
            stages[stage] = bar.add_task(plain(now.stage).plain, total=None)
        bar.update(stages[stage], completed=now.done, total=now.total or None)

    try:
        yield report
    finally:
        if stages and not bar.disable:
            bar.stop()
