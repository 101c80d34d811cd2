"""The answers, or the gold, that one import wrote, by what becomes of them when it is taken back."""

from collections.abc import Iterable
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, delete, func, literal, select, update
from sqlalchemy.orm import Session

from earwitness.db.bulk import Query, among, copy_rows, select_frame, update_rows
from earwitness.db.tables import Annotation, Clip, Import, Repeats
from earwitness.services.votes import replaced
from earwitness.services.votes.replaced import KEPT_IN, KEYS, Votes

_KEY = list(KEYS)


class ImportedRows:
    """`removed`, `restored` and `repeated` divide the rows that it wrote last.

    A later import gave the repeated too, and becomes their `import_id`. That of the restored is the old one.
    """

    def __init__(self, session: Session, table: Votes, entry: Import) -> None:
        self._session, self._table, self._entry, self._old = session, table, entry, KEPT_IN[table]
        own_clips = select(Clip.id).where(Clip.project_id == entry.project_id).limit(1)
        self._span = [session.scalar(own_clips.order_by(end)) or 0 for end in (Clip.id, Clip.id.desc())]
        old = self._old
        own = self._read(table, table.import_id == entry.id)
        earlier = self._read(old, old.replaced_by == entry.id, old.import_id)
        covered = self._read(old, old.import_id == entry.id, old.replaced_by)  # a later import replaced them
        heirs = self._heirs(pl.concat([own, covered.select(_KEY)]))
        self._covered = covered.join(heirs, _KEY, "left").with_columns(
            import_id=pl.min_horizontal("import_id", "replaced_by")
        )
        self.repeated, own = own.join(heirs, _KEY), own.join(heirs, _KEY, "anti")
        self.restored, self.removed = earlier.join(own, _KEY, "semi"), own.join(earlier, _KEY, "anti")

    def __len__(self) -> int:
        return len(self.removed) + len(self.restored) + len(self.repeated)

    def users(self, key: str, ids: Iterable[int]) -> pl.DataFrame:
        """The `id` of each of these clips or annotators that keeps a row, among others, with its import."""
        table, schema = self._table, pl.Schema({"id": pl.Int64(), "import_id": pl.Int64()})
        if (column := getattr(table, key, None)) is None:
            return schema.to_frame()
        others = select(column, func.max(table.import_id)).where(self._is_others).group_by(column)
        found = select_frame(self._session, map(others.where, among(self._session, column, ids)), schema)
        return pl.concat(
            [found, *(rows.select(id=key, import_id="import_id") for rows in (self.repeated, self.restored))]
        )

    def masks_left(self) -> list[bytes]:
        """What the rows that stay were asked about."""
        table, old, number = self._table, self._old, self._entry.id
        others = (
            select(table.asked).join(Clip).where(Clip.project_id == self._entry.project_id, self._is_others)
        )
        masks = list(self._session.scalars(others.distinct()))
        for source, condition, rows in (
            (table, table.import_id == number, self.repeated),
            (old, old.replaced_by == number, self.restored),
        ):
            if len(rows):
                asked = self._read(source, condition, source.asked, pl.Binary()).join(rows, _KEY, "semi")
                masks.extend(asked["asked"].unique())
        return masks

    def hand_over(self, revision: int) -> None:
        """Later imports that repeated or replaced its rows take its place, and can be taken back too.

        The rows that it had replaced get the `revision`, as they are new to any consensus.
        """
        session, table, old, number = self._session, self._table, self._old, self._entry.id
        key, covered = [column.name for column in table.__table__.primary_key], self._covered
        inherited = covered.filter(pl.col("import_id") < pl.col("replaced_by"))
        for target, rows in (
            (table, self.repeated[*key, "import_id"]),
            (old, inherited[*key, "replaced_by", "import_id"]),
        ):
            update_rows(session, target, rows.columns, rows.iter_rows())
            for heir, count in rows["import_id"].value_counts().rows():
                session.get_one(Import, heir).written += count
        if len(covered):
            session.connection().execute(delete(old).where(self._near(old), old.import_id == number))
        passed = pl.concat([each.select(*key, "import_id") for each in (covered, self.repeated)])
        for (heir,), keys in passed.group_by("import_id"):
            own = ((*row, number) for row in keys[key].iter_rows())
            copy_rows(session, old, old, [*key, "replaced_by"], own, {"replaced_by": heir})
        session.connection().execute(
            update(old).where(self._near(old), old.replaced_by == number).values(revision=revision)
        )

    @property
    def _is_others(self) -> ColumnElement[bool]:
        return self._table.import_id.is_distinct_from(self._entry.id)

    def _near(self, source: Any) -> Any:
        """An import's number is enough to choose its rows. This only spares reading other projects'."""
        return source.clip_id.between(*self._span)

    def _read(
        self, source: Any, condition: ColumnElement[bool], column: Any = None, kind: pl.DataType | None = None
    ) -> pl.DataFrame:
        """Return the keys of some rows, and a further column, which holds numbers unless it has a `kind`."""
        who, schema = source.annotator_id if self._table is Annotation else literal(0), KEYS.copy()
        query: Query = select(source.clip_id, who).where(self._near(source), condition)
        if column is not None:
            query, schema[column.name] = query.add_columns(column), kind or pl.Int64()
        return select_frame(self._session, [query], schema)

    def _heirs(self, keys: pl.DataFrame) -> pl.DataFrame:
        """For each of these answers, the first later import that gave it as it was stored."""
        session, entry = self._session, self._entry
        later = select(Import.id).where(Import.project_id == entry.project_id, Import.id > entry.id)
        heirs = [keys.clear().with_columns(import_id=pl.lit(0, pl.Int64))]
        for number in session.scalars(later.order_by(Import.id)).all():
            if keys.is_empty():
                break
            blobs = session.scalars(select(Repeats.keys).filter_by(import_id=number))
            given = pl.concat([keys.clear(), *map(replaced.unpack_keys, blobs)])
            heirs.append(keys.join(given, _KEY, "semi").with_columns(import_id=pl.lit(number, pl.Int64)))
            keys = keys.join(given, _KEY, "anti")
        return pl.concat(heirs)
