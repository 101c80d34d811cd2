"""A row per answer, with its tags joined in one cell."""

import numpy as np
import polars as pl

from earwitness.answers import NO, NOT_ASKED, UNTICKED, YES
from earwitness.formats.context import Context, Draft, Who, meaning
from earwitness.formats.labels import NO_TAG, index_tags, split_cells
from earwitness.formats.limits import check_votes
from earwitness.formats.table import Column, Mask


def read_list(who: Who, ticked: Column, asked: Column | None, context: Context) -> Draft:
    """`asked`, where a file has it, lists the tags that each answer was asked about."""
    columns = [ticked, asked] if asked else [ticked]
    splits = [split_cells(column, context) for column in columns]
    labels = Column.of(pl.concat([labels.text() for _, labels in splits])) if asked else splits[0][1]
    rows = [who.rows[column.first_rows[cells]] for column, (cells, _) in zip(columns, splits, strict=True)]
    tags, places = index_tags(labels, np.concatenate(rows), len(who.rows), context)

    def mentions(side: int) -> Mask:
        """Which tags each distinct cell names."""
        cells = splits[side][0]
        own = places[len(places) - len(cells) :] if side else places[: len(cells)]
        matrix = np.zeros((len(columns[side].values), len(tags)), bool)
        matrix[cells[own != NO_TAG], own[own != NO_TAG]] = True
        return matrix

    unlisted = context.unmarked(UNTICKED)
    votes = np.where(mentions(0), np.int8(YES), np.int8(unlisted))[ticked.codes]
    if not asked or asked.is_empty.all():
        return Draft("list", who, tags, votes, unlisted, meaning("A tag that a row does not list", unlisted))

    stated = np.where(mentions(1), np.int8(NO), np.int8(NOT_ASKED))[asked.codes]
    np.copyto(votes, stated, where=(votes != YES) & ~asked.is_empty[:, None])
    sentence = "A tag that a row does not list counts as no if `asked` lists it, and was not asked otherwise."
    if asked.is_empty.any():
        # Rows that leave `asked` empty need a column for each of the project's tags.
        extra = [tag for tag in context.project_tags if tag not in tags]
        check_votes(len(votes), len(tags) + len(extra))
        silent = np.where(asked.is_empty, np.int8(unlisted), np.int8(NOT_ASKED))
        tags, votes = tags + extra, np.hstack([votes, np.repeat(silent[:, None], len(extra), axis=1)])
    return Draft("list", who, tags, votes, NOT_ASKED, sentence)
