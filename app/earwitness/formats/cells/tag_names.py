"""From the labels written in cells to the columns of a vote matrix."""

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import natural_order
from earwitness.formats.cells.table import Column
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context
from earwitness.formats.limits import check_votes
from earwitness.names import tag_key

NO_TAG = -1
MEANS_NO_TAG = "means that no tag was heard."
MISSING_WORDS = ("-", "na", "n/a", "nan", "null")  # an empty cell, as people, R, pandas and SQL write it
NO_TAG_WORDS = (
    "none",
    "none of these",
    "none of the above",
    "nothing",
    "nothing here",
    "nothinghere",
    *MISSING_WORDS,
)


def index_tags(labels: Column, rows: Rows, answers: int, context: Context) -> tuple[list[str], Rows]:
    """Return the tags that the labels name, and each label's index among them or NO_TAG."""
    check_votes(0, int((labels.values != "").sum()))
    labels = _whole_numbers(labels, context)
    filled = ~labels.is_empty
    labels.take(filled).check_names("tag", rows[filled])
    texts = labels.values.to_list()
    is_new = labels.where(pl.Series([not context.knows(text) for text in texts], dtype=pl.Boolean))
    if is_new.any():
        labels.take(is_new).check_undamaged("tag", rows[is_new])
        labels.take(is_new).parsed(_check_whole, rows[is_new])
    spelled: dict[str, str] = {}
    # The choice among spellings must not depend on the order of the rows.
    for text in sorted(texts, key=lambda text: (text.count("_"), text != text.lower(), text)):
        key = tag_key(text)
        if key in (MISSING_WORDS if context.single else NO_TAG_WORDS) and not context.knows(text):
            context.remarks.append(f"{text!r} {'is no answer.' if context.single else MEANS_NO_TAG}")
        elif text:
            spelled.setdefault(key, context.spelling.get(key, text))
    check_votes(answers, len(spelled))
    keys = [key for key in context.spelling if key in spelled]
    keys += sorted(set(spelled) - set(keys), key=natural_order)
    place = {key: index for index, key in enumerate(keys)}
    indices = np.array([place.get(tag_key(text), NO_TAG) if text else NO_TAG for text in texts], np.int64)
    return [spelled[key] for key in keys], indices[labels.codes]


def _whole_numbers(labels: Column, context: Context) -> Column:
    """pandas writes the class 1 as 1.0 in a column that has a gap. Where every tag ends so, it stays."""
    texts = labels.values
    known = context.project_tags or texts.filter(~texts.str.ends_with(".0") & (texts != ""))
    is_numbered = texts.str.contains(r"^(-?\d+(\.0)?)?$").all()
    if is_numbered and len(known) and not any(tag.endswith(".0") for tag in known):
        return labels.renamed(texts.str.strip_suffix(".0"))
    return labels


def _check_whole(label: str) -> None:
    """An open bracket shows that a cell was split in the wrong place."""
    if any(label.count(opening) > label.count(closing) for opening, closing in ("()", "[]", "{}")):
        raise InvalidInput(
            f"{label[:60]!r} is only a piece of a tag or of a list. Join tags with | and no brackets "
            "around them, or add a tag with a comma in it to the project first."
        )
