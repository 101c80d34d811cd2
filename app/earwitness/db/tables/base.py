"""What all tables share."""

import time
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    Text,
    false,
)
from sqlalchemy.orm import DeclarativeBase, MappedColumn, mapped_column

from earwitness.replies import Problem

Id = Annotated[int, mapped_column(primary_key=True)]
Now = Annotated[float, mapped_column(default=time.time)]  # all times are seconds since the epoch
Flag = Annotated[bool, mapped_column(server_default=false())]
Document = dict[str, Any]

NEVER_REUSE_IDS = {"sqlite_autoincrement": True}
CLUSTERED = {"sqlite_with_rowid": False}


def owner(table: str, **options: Any) -> MappedColumn[Any]:
    """Refer to a row whose deletion deletes this one."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


def stored_file() -> MappedColumn[Any]:
    """Refer to a file, which keeps it in the object store."""
    return mapped_column(ForeignKey("files.id"), index=True)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        int: BigInteger().with_variant(Integer(), "sqlite"),
        float: Double(),
        str: Text(),
        Document: JSON(none_as_null=True),
        Problem: JSON(none_as_null=True),
        list[Any]: JSON(),
    }
