"""Keyset paging, so that a late page costs no more than the first."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Row, Select, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from earwitness.errors import InvalidInput

T = TypeVar("T")
Rows = Sequence[Row[*tuple[Any, ...]]]
MADE_AT_ONCE = 100
# A sort that cannot be avoided then looks so dear that PostgreSQL would compile the query first.
_WALK_INDEXES = "SELECT " + ", ".join(
    f"set_config('{name}', 'off', true)"
    for name in ("enable_sort", "enable_mergejoin", "enable_hashjoin", "jit")
)
_OTHER_LIST = "The cursor is not from this list. Pass the `next` of its previous page."
_PLAN_ANEW = ", set_config('plan_cache_mode', 'force_custom_plan', true)"


@dataclass(frozen=True)
class Page:
    limit: int
    cursor: str | None = None

    def position(self, size: int = 1) -> list[int] | None:
        if self.cursor is None:
            return None
        parts = self.cursor.split(".")
        if len(parts) != size or not all(
            part.isascii() and part.isdigit() and len(part) < 19 for part in parts
        ):
            raise InvalidInput(_OTHER_LIST)
        return [int(part) for part in parts]


@dataclass(frozen=True)
class Items(Generic[T]):
    """A page's items, made a few at a time as they are read, for those that hold figures for every tag."""

    rows: Rows
    make: Callable[[Rows], Iterable[T]]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[T]:
        for start in range(0, len(self.rows), MADE_AT_ONCE):
            yield from self.make(self.rows[start : start + MADE_AT_ONCE])


def walk_indexes(session: Session, *, from_cursor: bool = False) -> None:
    """Make PostgreSQL follow indexes row by row for the rest of the transaction, as SQLite does.

    Until it has gathered statistics it takes any project for small, and sorts all of it for one page. After
    some long pages it also keeps their plan, with its hash table, for short ones. And a kept plan
    may not start at the cursor.
    """
    if session.get_bind().dialect.name == "postgresql":
        session.connection().exec_driver_sql(_WALK_INDEXES + from_cursor * _PLAN_ANEW)


def fetch(
    session: Session,
    query: Select[*tuple[Any, ...]],
    page: Page,
    *keys: InstrumentedAttribute[int],
    newest_first: bool = False,
) -> tuple[Rows, str | None]:
    """Return a page of rows, each with `keys` appended, and the cursor of the next page."""
    query = query.add_columns(*(key.label(f"key_{index}") for index, key in enumerate(keys)))
    if position := page.position(len(keys)):
        if newest_first:
            query = query.where(keys[0] < position[0])
        else:
            # The first condition is redundant, but lets both databases seek when the keys span a join.
            query = query.where(keys[0] >= position[0], tuple_(*keys) > tuple_(*position))
    order = [key.desc() for key in keys] if newest_first else keys
    walk_indexes(session, from_cursor=position is not None)
    rows = session.execute(query.order_by(*order).limit(page.limit + 1)).all()
    if len(rows) <= page.limit:
        return rows, None
    return rows[:-1], ".".join(map(str, rows[-2][-len(keys) :]))


def fetch_by_text(
    session: Session,
    query: Select[*tuple[Any, ...]],
    page: Page,
    text: InstrumentedAttribute[Any],
    number: InstrumentedAttribute[int],
) -> tuple[Rows, str | None]:
    """As `fetch`, in the order of a text. The cursor holds it, since its row may be gone by the next page."""
    query = query.add_columns(text.label("key_0"), number.label("key_1")).where(text.is_not(None))
    if page.cursor:
        digits, _, encoded = page.cursor.partition(".")
        try:
            last = urlsafe_b64decode(encoded).decode().replace("\0", "")
        except ValueError:
            raise InvalidInput(_OTHER_LIST) from None
        query = query.where(tuple_(text, number) > (last, *(Page(1, digits).position() or ())))
    walk_indexes(session, from_cursor=bool(page.cursor))
    rows = session.execute(query.order_by(text, number).limit(page.limit + 1)).all()
    if len(rows) <= page.limit:
        return rows, None
    return rows[:-1], f"{rows[-2].key_1}.{urlsafe_b64encode(rows[-2].key_0.encode()).decode()}"
