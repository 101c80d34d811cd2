"""A row per answer, with its tags joined in one cell."""

import numpy as np
import polars as pl

from earwitness.answers import NO, NOT_ASKED, UNTICKED, YES
from earwitness.formats.cells.joined_tags import split_cells
from earwitness.formats.cells.table import Column, Mask
from earwitness.formats.cells.tag_names import NO_TAG, index_tags
from earwitness.formats.context import Context, Draft, Who, meaning
from earwitness.formats.limits import check_votes


def read_list(who: Who, ticked: list[Column], asked: Column | None, context: Context) -> Draft:
    """`asked`, where a file has it, lists the tags that each answer was asked about."""
    columns = [*ticked, asked] if asked else ticked
    cells, labels = zip(*(split_cells(column, context) for column in columns), strict=True)
    rows = [who.rows[column.first_rows[own]] for column, own in zip(columns, cells, strict=True)]
    together = Column.of(pl.concat([own.text() for own in labels])) if labels[1:] else labels[0]
    tags, places = index_tags(together, np.concatenate(rows), len(who.rows), context)
    places_of = np.split(places, np.cumsum(list(map(len, cells))))

    def mentions(number: int) -> Mask:
        """Which tags each distinct cell of a column names."""
        own = places_of[number]
        matrix = np.zeros((len(columns[number].values), len(tags)), bool)
        matrix[cells[number][own != NO_TAG], own[own != NO_TAG]] = True
        return matrix

    unlisted = context.unmarked(UNTICKED)
    votes = np.where(mentions(0), np.int8(YES), np.int8(unlisted))[ticked[0].codes]
    for number in range(1, len(ticked)):
        votes[mentions(number)[ticked[number].codes]] = YES
    if not asked or asked.is_empty.all():
        return Draft("list", who, tags, votes, unlisted, meaning("A tag that a row does not list", unlisted))

    stated = np.where(mentions(len(ticked)), np.int8(NO), np.int8(NOT_ASKED))[asked.codes]
    np.copyto(votes, stated, where=(votes != YES) & ~asked.is_empty[:, None])
    sentence = "A tag that a row does not list counts as no if `asked` lists it, and was not asked otherwise."
    if asked.is_empty.any():
        # Rows that leave `asked` empty need a column for each of the project's tags.
        extra = [tag for tag in context.project_tags if tag not in tags]
        check_votes(len(votes), len(tags) + len(extra))
        silent = np.where(asked.is_empty, np.int8(unlisted), np.int8(NOT_ASKED))
        tags, votes = tags + extra, np.hstack([votes, np.repeat(silent[:, None], len(extra), axis=1)])
    return Draft("list", who, tags, votes, NOT_ASKED, sentence)
