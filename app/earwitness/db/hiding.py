"""Shows a project as it was before the import that is being stored in it, or being taken back.

A large import is written in many short transactions. Each row that it writes names it, and what the row held
before is kept. Meanwhile every query on that project gets a `WITH` clause that stands in for the tables under
their own names. So no query needs to know of this, and at other times it costs nothing.
"""

from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, event
from sqlalchemy.orm import Session

from earwitness.db.tables import Annotation, Annotator, Clip, Import, ReplacedAnnotation

_OWNERS = {
    Clip: "import_id",
    Annotator: "import_id",
    ReplacedAnnotation: "replaced_by",
    Import: "CASE WHEN undone_at IS NULL THEN id END",  # one that was taken back stays in the list
}


def hide(session: Session, import_id: int | None) -> None:
    """Hide an import from the rest of this transaction's queries, or with None show all that is stored.

    Statements that write always see all.
    """
    connection = session.connection().execution_options(hidden_import=import_id)
    if import_id and not event.contains(connection, "before_cursor_execute", _rewrite):
        event.listen(connection, "before_cursor_execute", _rewrite, retval=True)


def _rewrite(connection: Connection, _cursor: object, sql: str, values: Any, *_: object) -> tuple[str, Any]:
    import_id, start = connection.get_execution_options()["hidden_import"], sql.lstrip("( \n")
    if import_id and start.startswith(("SELECT", "WITH")):
        query = sql if start.startswith("SELECT") else f"SELECT * FROM ({sql}) AS query"
        sql = f"{_stand_ins(import_id, connection.dialect.name)} {query}"
    return sql, values


@lru_cache
def _stand_ins(import_id: int, dialect: str) -> str:
    """Each reads from one table and joins none, so that the planner folds it into the query."""
    real = "main." if dialect == "sqlite" else ""  # on PostgreSQL a name holds only after its definition
    answers, replaced = Annotation.__tablename__, ReplacedAnnotation.__tablename__
    earlier = (
        f"FROM {real}{replaced} AS old WHERE old.replaced_by = {import_id} "
        "AND old.clip_id = new.clip_id AND old.annotator_id = new.annotator_id"
    )

    def as_before(name: str) -> str:
        old = f'(SELECT old."{name}" {earlier})'
        return f'CASE WHEN new.import_id = {import_id} THEN {old} ELSE new."{name}" END'

    columns = ", ".join(
        f'new."{column.name}"' if column.primary_key else f'{as_before(column.name)} AS "{column.name}"'
        for column in Annotation.__table__.columns
    )
    queries = {
        answers: f"SELECT {columns} FROM {real}{answers} AS new "
        f"WHERE coalesce(new.import_id, 0) <> {import_id} OR (SELECT 1 {earlier}) IS NOT NULL"
    }
    for table, owner in _OWNERS.items():
        name = table.__tablename__
        queries[name] = f"SELECT * FROM {real}{name} WHERE coalesce({owner}, 0) <> {import_id}"
    queries["pseudonyms"] = (
        f"SELECT * FROM {real}pseudonyms AS given WHERE annotator_id IS NULL "
        "OR EXISTS (SELECT 1 FROM annotators WHERE id = given.annotator_id)"
    )
    return "WITH " + ", ".join(f"{name} AS NOT MATERIALIZED ({query})" for name, query in queries.items())
