"""A row per tag, with or without a column that says yes or no."""

import numpy as np

from earwitness.answers import NO, NOT_ASKED, UNTICKED, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import VALUE, header_key
from earwitness.formats.cells.joined_tags import one_tag_each
from earwitness.formats.cells.marks import BLANK, checked_marks, fill_blanks
from earwitness.formats.cells.table import Column
from earwitness.formats.cells.tag_names import NO_TAG, index_tags
from earwitness.formats.cells.verdicts import as_marks
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context, Draft, Who, meaning


def read_long(who: Who, labels: Column, context: Context, layout: str = "long") -> Draft:
    if not context.single:
        index, labels = one_tag_each(labels, context)
        who = who if index is None else who.take(index)
    return ticks_of(who, labels, context, layout)[0]


def ticks_of(who: Who, labels: Column, context: Context, layout: str) -> tuple[Draft, Rows, Rows]:
    """Return the answers, and each row's answer and tag."""
    # Two rows on one clip are two ticks, but in a single-choice project the later is a new answer.
    answers, answer_of = (who, np.arange(len(who.rows))) if context.single else _group(who)
    tags, places = index_tags(labels, who.rows, len(answers.rows), context)
    unlisted = context.unmarked(UNTICKED)
    votes = np.full((len(answers.rows), len(tags)), unlisted, np.int8)
    votes[answer_of[places != NO_TAG], places[places != NO_TAG]] = YES
    unticked = meaning("A tag that an answer does not name", unlisted)
    return Draft(layout, answers, tags, votes, unlisted, unticked), answer_of, places


def read_long_with_value(who: Who, labels: Column, values: Column, name: str, context: Context) -> Draft:
    index, labels = one_tag_each(labels, context)
    if index is not None:
        who, values = who.take(index), values.take(index)
    has_minus_one, values = "-1" in values.values, as_marks(values, name)
    fix = f"If it holds no votes, set `ignore_columns` to {name[:60]!r}."
    marks = checked_marks(values, name, who.rows, fix)
    if not context.options.asked and header_key(name) not in VALUE.keys:
        _check_both_sides(set(marks.tolist()), has_minus_one, name, context)
    blanks = fill_blanks([marks], context)
    cast = marks[values.codes]
    if (nameless := labels.is_empty & (cast == YES)).any():
        raise InvalidInput(
            f"Row {who.rows[nameless.argmax()]} says yes, but names no tag. Fill in the tag. {fix}"
        )
    answers, answer_of = _group(who)
    tags, places = index_tags(labels, who.rows, len(answers.rows), context)
    unlisted = context.unmarked(NOT_ASKED)
    votes = np.full((len(answers.rows), len(tags)), unlisted, np.int8)

    named = np.flatnonzero(places != NO_TAG)
    cells = answer_of[named] * len(tags) + places[named]
    spoken = cast[named] != NOT_ASKED
    votes.flat[cells[~spoken]] = NOT_ASKED
    latest_first = np.flatnonzero(spoken)[::-1]
    distinct, latest = np.unique(cells[latest_first], return_index=True)
    votes.flat[distinct] = cast[named[latest_first[latest]]]
    context.skip(who.rows[named[np.delete(latest_first, latest)]], "a later row votes on the same tag")
    sentence = f"{meaning('A tag with no row', unlisted)} {blanks}"
    return Draft("long", answers, tags, votes, unlisted, sentence)


def _check_both_sides(marks: set[int], has_minus_one: bool, name: str, context: Context) -> None:
    """Where a checker writes only one of the two verdicts, an empty cell may be the other."""
    if marks == {BLANK}:
        raise InvalidInput(
            f"The column {name[:60]!r} is empty, so no row has been checked. If the tags are the annotators' "
            f"own, set `ignore_columns` to {name[:60]!r}."
        )
    has_blanks = BLANK in marks and not context.options.value_column
    if YES in marks and NO not in marks and (has_minus_one or has_blanks):
        cell, other = "-1" if has_minus_one else "an empty cell", "no"
    elif NO in marks and YES not in marks and has_blanks:
        cell, other = "an empty cell", "yes"
    else:
        return
    raise InvalidInput(
        f"The column {name[:60]!r} never says {other}. If {cell} means {other}, write {other} in its place. "
        "If it means that the row was not checked, set `asked` to listed."
    )


def _group(who: Who) -> tuple[Who, Rows]:
    """Return an answer per clip and annotator in the file's order, and the answer of each row."""
    _, first, pair_of = np.unique(who.pair_keys(), return_index=True, return_inverse=True)
    order = np.argsort(first)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return who.take(first[order]), place[pair_of]
