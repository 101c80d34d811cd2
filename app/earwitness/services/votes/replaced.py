"""What imports have overwritten. It hides one that is being stored, and takes back one that was."""

import zlib
from collections.abc import Collection

import numpy as np
import polars as pl
from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from earwitness.db.bulk import among, copy_rows, update_rows
from earwitness.db.tables import Annotation, Gold, ReplacedAnnotation, ReplacedGold

Votes = type[Annotation | Gold]
KEPT_IN: dict[Votes, type[ReplacedAnnotation | ReplacedGold]] = {
    Annotation: ReplacedAnnotation,
    Gold: ReplacedGold,
}
KEYS = pl.Schema({"clip_id": pl.Int64, "annotator_id": pl.Int64})  # the annotator of gold is 0
PACKED_KEYS = 100_000


def keep(session: Session, table: Votes, import_id: int, keys: pl.DataFrame) -> None:
    """Call before an import changes the stored rows with these primary keys."""
    if len(keys):
        copy_rows(session, table, KEPT_IN[table], keys.columns, keys.iter_rows(), {"replaced_by": import_id})


def disown(session: Session, table: Votes, keys: pl.DataFrame) -> None:
    if len(keys):
        update_rows(session, table, [*keys.columns, "import_id"], ((*key, None) for key in keys.iter_rows()))


def restore(session: Session, table: Votes, import_id: int, clip_ids: Collection[int]) -> None:
    """Put back what these clips had where the import wrote last. The caller keeps the counts."""
    old, connection = KEPT_IN[table], session.connection()
    columns, earlier = table.__table__.columns, old.__table__.columns
    values = {column.name: earlier[column.name] for column in columns if not column.primary_key}
    same_row = [column == earlier[column.name] for column in columns if column.primary_key]
    put_back = update(table).values(values).where(*same_row, old.replaced_by == import_id)
    for chosen in among(session, table.clip_id, clip_ids):
        for statement in (put_back, delete(table)):
            connection.execute(statement.where(chosen, table.import_id == import_id))
    for chosen in among(session, old.clip_id, clip_ids):
        connection.execute(delete(old).where(chosen, old.replaced_by == import_id))


def pack_keys(keys: pl.DataFrame) -> bytes:
    """Take at most `PACKED_KEYS` rows."""
    return zlib.compress(np.diff(keys.select(*KEYS).to_numpy().T, prepend=0).astype("<i8").tobytes(), 1)


def unpack_keys(blob: bytes) -> pl.DataFrame:
    steps = np.frombuffer(zlib.decompressobj().decompress(blob, 16 * PACKED_KEYS), "<i8")
    return pl.DataFrame(steps.reshape(2, -1).cumsum(axis=1), KEYS, orient="col")
