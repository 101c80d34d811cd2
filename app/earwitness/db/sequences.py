"""Id counters. Keys and stored arrays hold ids of deleted rows, so a copy must not hand those out again."""

from sqlalchemy import text
from sqlalchemy.orm import Session

from earwitness.db.tables import Base

_SEQUENCE = "pg_get_serial_sequence(:table, 'id')"
_READ = {
    "sqlite": "SELECT seq FROM sqlite_sequence WHERE name = :table",
    "postgresql": f"SELECT pg_sequence_last_value({_SEQUENCE}::regclass)",
}
_WRITE = {
    "sqlite": [
        "DELETE FROM sqlite_sequence WHERE name = :table",
        "INSERT INTO sqlite_sequence VALUES (:table, :last)",
    ],
    "postgresql": [f"SELECT setval({_SEQUENCE}, :last)"],
}


def carry_over(source: Session, target: Session, table: type[Base]) -> None:
    if not Base.metadata.tables[table.__tablename__].dialect_options["sqlite"]["autoincrement"]:
        return
    if last := max(_last(source, table), _last(target, table)):
        for statement in _WRITE[target.get_bind().dialect.name]:
            target.execute(text(statement), {"table": table.__tablename__, "last": last})


def _last(session: Session, table: type[Base]) -> int:
    return session.scalar(text(_READ[session.get_bind().dialect.name]), {"table": table.__tablename__}) or 0
