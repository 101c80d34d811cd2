"""Handing rows over from the clips or annotators that go to those that stay."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from earwitness.db.bulk import select_among

Column = InstrumentedAttribute[Any]


def hand_over(
    session: Session, column: Column, joined: Mapping[int, int], once_per: tuple[Column, ...] | None = None
) -> tuple[int, int]:
    """Return how many rows were moved, and how many are left to be deleted with their owner.

    With `once_per`, a row is left if its new owner has one with the same values in those columns.
    """
    table, alike = column.class_.__table__, once_per or ()
    query = select(column, *alike).add_columns(*(key.label(f"key_{key.name}") for key in table.primary_key))
    if not (rows := list(chain.from_iterable(select_among(session, query, column, joined)))):
        return 0, 0
    size, moves = 1 + len(alike), []
    owners = () if once_per is None else {joined[row[0]] for row in rows}
    taken = set(chain.from_iterable(select_among(session, select(column, *alike), column, owners)))
    names = [f"key_{key.name}" for key in table.primary_key]
    for row in rows:
        if (new := (joined[row[0]], *row[1:size])) not in taken:
            moves.append({"owner": new[0], **dict(zip(names, row[size:], strict=True))})
            if once_per is not None:
                taken.add(new)
    if moves:
        same_row = (key == bindparam(name) for key, name in zip(table.primary_key, names, strict=True))
        change = update(table).where(*same_row).values({column.key: bindparam("owner")})
        session.connection().execute(change, moves)
    return len(moves), len(rows) - len(moves)
