"""What spreadsheets and their keepers add to a table: rows that are no answers."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from earwitness.answers import NO, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import AUDIO
from earwitness.formats.cells.headers import TAG, header_key, is_total, picked
from earwitness.formats.cells.marks import mark_of
from earwitness.formats.cells.table import Mask, Table
from earwitness.formats.context import Context
from earwitness.formats.exports.votes import is_export

_DONE = re.compile("finished|done|completed?|submitted|approved|listened|heard|annotated|reviewed")
_NEVER_DONE = re.compile("skip|skipped|cancell?ed|expired|deleted|unassigned|notstarted|todo")
_NOT_DONE_YET = re.compile(
    "created|assigned|pending|started|inprogress|unfinished|incomplete|notdone|rejected"
)
_DONE_HEADERS = {"done", "finished", "complete", "completed", "listened", "annotated"}
STATUS_HEADERS = {"status", "state", "taskstatus", "assignmentstatus", "heard", "reviewed", *_DONE_HEADERS}
_MOST_STATUSES = 50


def tidied(table: Table, context: Context) -> Table:
    if context.options.format == "mace":
        return table
    table = context.drop(table, _repeated_headers(table), "repeats the header")
    return table if is_export(table) else context.drop(table, _totals(table), "is a row of totals")


def _repeated_headers(table: Table) -> Mask:
    """Find the headers that joining several files leaves among the rows."""
    names = [name for name in table if not name.startswith("Unnamed: ")]
    repeats = np.full(len(table.rows), len(names) > 1)
    for name in names:
        if repeats.any():
            repeats &= table[name].where(table[name].values.str.strip_prefix("\ufeff").is_in(names))
    for index in np.flatnonzero(repeats).tolist():
        cells = [table[name].cell(index).removeprefix("\ufeff") for name in names]
        if cells != names and set(cells) == set(names):
            raise InvalidInput(
                f"Row {table.rows[index]} repeats the header in another order. Import each part on its own."
            )
        repeats[index] = cells == names
    return repeats


def _totals(table: Table) -> Mask:
    found = np.zeros(len(table.rows), bool)
    if len(table.rows) > 1:
        first, *others = (table[name] for name in table if table[name].cell(-1))
        # An annotator called Sum has a clip's name beside theirs, or other rows.
        is_lone = not (first.codes[:-1] == first.codes[-1]).any()
        are_figures = not any(re.search(r"[^\W\d]{3}", column.cell(-1)) for column in others)
        found[-1] = is_total(first.cell(-1)) and is_lone and are_figures
    return found


def without_ignored(table: Table, context: Context) -> Table:
    """A pattern may fit nothing: it can be for another annotator's file, or for a field of a tool's task."""
    ignored: set[str] = set()
    for pattern in context.options.ignore_columns:
        with suppress(InvalidInput):
            ignored.update(picked(table.names, [pattern]))
    context.ignored += [name for name in table if name in ignored]
    if len(ignored) == len(table.names):
        raise InvalidInput("`ignore_columns` leaves no column. Name fewer.")
    return table.select(name for name in table if name not in ignored)


def progress_of(cell: str) -> int:
    """As `mark_of`, with the words for work that is done or not."""
    key = header_key(cell[:40])
    if _NEVER_DONE.fullmatch(key) or _NOT_DONE_YET.fullmatch(key):
        return NO
    return YES if _DONE.fullmatch(key) else mark_of(cell)


def without_unfinished(table: Table, names: list[str], context: Context) -> Table:
    """A clip that was skipped has a row with no tag, which would be a no to each."""
    for name in names:
        key, cells = header_key(name).removeprefix("is").removeprefix("was"), table[name].values
        if len(cells) > _MOST_STATUSES:
            continue
        if _NEVER_DONE.fullmatch(key):
            unwanted = [mark_of(cell) == YES for cell in cells]
        elif key in _DONE_HEADERS:
            unwanted = [progress_of(cell) == NO for cell in cells]
        elif key in STATUS_HEADERS:
            unwanted = [bool(_NEVER_DONE.fullmatch(header_key(cell))) for cell in cells]
        else:
            continue
        if any(unwanted):
            context.use("status", name)
            rows = table[name].where(pl.Series(unwanted))
            table = context.drop(table, rows, f"is no answer, by {name[:60]!r}")
    return table


def rejected_rows(table: Table, status: str) -> Mask:
    return table[status].where(table[status].values.str.to_lowercase() == "rejected")


def without_rejected_work(table: Table, status: str, context: Context) -> Table:
    context.use("status", status)
    return context.drop(table, rejected_rows(table, status), "the work was rejected")


def without_notes(table: Table, clip: str, context: Context) -> Table:
    """Drop headings and footnotes, which in a table of gold would be clips with no tags.

    Such a row has only its first cell or its clip's, and every fuller row names an audio file.
    """
    names = table[clip].values
    is_file = names.str.contains(AUDIO.pattern)
    if is_file.all() or not is_file.any() or context.options.clip_extension or context.is_folder:
        return table
    others = ~table[clip].where(is_file | names.str.contains(r"\w\.[A-Za-z]\w{1,3}$|#t="))
    filled = {name: ~table[name].take(others).is_empty for name in table}
    # A lone tag is the next tick below merged cells.
    places = {clip} if TAG.is_like(table.names[0]) else {clip, table.names[0]}
    are_notes = np.all(sum(filled.values()) == 1) and not any(
        filled[name].any() for name in filled.keys() - places
    )
    return context.drop(table, others, "is a heading or a note") if are_notes else table
