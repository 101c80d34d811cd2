"""Read an archive's members, each checked against its hash, and its rows against their columns' types."""

import errno
import hashlib
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO, Annotated, Any, BinaryIO, Literal

import orjson
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from sqlalchemy import JSON, Column

from earwitness.choices import Named, Split, Verdict
from earwitness.db.engine import OUTAGES
from earwitness.db.tables import Base
from earwitness.errors import InvalidInput, TooLarge, Unavailable
from earwitness.names import clean_name
from earwitness.remedies import Remedy
from earwitness.services.transfer.project_archive import layout
from earwitness.settings import Settings
from earwitness.storage import content_key

Batch = dict[str, list[Any]]  # by column
Shapes = Mapping[str, Any]  # types by "table.column", or by "column" for all tables

_Name = Annotated[str, AfterValidator(partial(clean_name, what="stored"))]
_BY_TYPE = {
    int: Annotated[int, Field(ge=0, lt=2**63)],
    str: Annotated[str, Field(pattern=r"^[^\x00]*$")],
    bytes: str,
}
_SHAPES: Shapes = {
    "name": _Name,
    "group": _Name,
    "split": Split,
    "created_at": layout.Time,
    **dict.fromkeys(("sent_at", "answered_at", "seconds", "undone_at"), layout.Time),
    **dict.fromkeys(("expires_at", "seen_at", "queued_at", "announced_at", "ended_at"), layout.Time),
    **dict.fromkeys(("round", "new_group"), _Name),
    "new_split": Split,
    "aliases.kind": Named,
    "jobs.status": Literal["succeeded", "failed", "cancelled"],
    "verdict": Verdict,
    "earlier": Literal[-1, 0, 1],
    "reliabilities.flags": Annotated[str, Field(pattern="^[a-z -]*$")],
}


class Damaged(InvalidInput):
    def __init__(self, where: str, cause: str) -> None:
        super().__init__(
            f"The archive is damaged or has been edited, at {where}: {cause.rstrip('.')}. "
            "Nothing was restored. Download it again from its project."
        )


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Bad content can make a reader fail with any error."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        raise Damaged(".".join(map(str, [where, *fault["loc"]]))[:200], fault["msg"][:200]) from None
    except (Damaged, TooLarge, Unavailable, *OUTAGES):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # a fault of this machine, such as a full disk
        raise Damaged(
            where, f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        ) from error


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


class Archive:
    def __init__(self, file: BinaryIO, limits: Settings, documents: Shapes) -> None:
        self._limits, self._shapes = limits, {**_SHAPES, **documents}
        with blaming("the zip's directory"):
            self._zip = zipfile.ZipFile(file)
        # zipfile yields no more than the declared size, whatever a member holds.
        if sum(entry.file_size for entry in self._zip.infolist()) > limits.max_unpacked_bytes:
            raise TooLarge(
                f"The archive unpacks to more than {limits.max_unpacked_bytes:,} bytes. "
                "Raise EARWITNESS_MAX_UNPACKED_BYTES to restore it."
            )
        self.manifest = self._read_manifest()

    def batches(self, table: type[Base]) -> Iterator[Batch]:
        path, absent = layout.table_path(table), layout.absent_from(self.manifest.version)
        if table.__tablename__ in absent:
            return
        columns = layout.columns_of(table)
        defaults = {column.name: absent[str(column)] for column in columns if str(column) in absent}
        with blaming(path), self._open(path) as file:
            digest = hashlib.sha256()
            while block := file.read(2**20):
                digest.update(block)
            require(digest.hexdigest() == self.manifest.sha256[path], "its hash is not the manifest's")
        readers = {
            column.name: _Cells(column, self._shapes) for column in columns if column.name not in defaults
        }
        with blaming(path), self._open(path) as file:
            while line := self._within_limit(file.readline(self._limits.max_json_bytes + 1)):
                cells = orjson.loads(line)
                require(set(cells) == set(readers), f"its columns are not {', '.join(readers)}")
                batch = {name: read(cells[name]) for name, read in readers.items()}
                sizes = set(map(len, batch.values()))
                require(len(sizes) == 1 and 0 not in sizes, "its columns are empty or differ in length")
                yield batch | {name: [value] * min(sizes) for name, value in defaults.items()}

    def extract(self, key: str, target: BinaryIO) -> None:
        with blaming(layout.file_path(key)[:80]), self._open(layout.file_path(key)) as file:
            shutil.copyfileobj(file, target, 2**20)
            require(content_key(target) == key, "its hash is not its name")
        target.seek(0)

    def _read_manifest(self) -> layout.Manifest:
        stated = None
        if layout.MANIFEST in self._zip.namelist():
            with blaming(layout.MANIFEST), self._open(layout.MANIFEST) as file:
                stated = orjson.loads(self._within_limit(file.read(self._limits.max_json_bytes + 1)))
        if not isinstance(stated, dict) or stated.get("format") != layout.FORMAT:
            raise InvalidInput("The file is no project archive, or a damaged one.", Remedy.GET_ARCHIVE.on())
        if stated.get("version") not in range(1, layout.VERSION + 1):
            raise InvalidInput(
                f"The archive has format version {str(stated.get('version'))[:20]}, and this Earwitness "
                f"reads 1 to {layout.VERSION}. Restore it with the release that wrote it."
            )
        with blaming(layout.MANIFEST):
            return layout.Manifest.model_validate(stated)

    def _open(self, path: str) -> IO[bytes]:
        try:
            entry = self._zip.getinfo(path)
        except KeyError:
            raise ValueError("it is missing") from None
        # zipfile unpacks the other methods with no bound on memory.
        require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "it is not deflated")
        return self._zip.open(entry)

    def _within_limit(self, text: bytes) -> bytes:
        if len(text) > self._limits.max_json_bytes:
            raise TooLarge(
                f"The archive has a line of more than {self._limits.max_json_bytes:,} bytes. "
                "Raise EARWITNESS_MAX_JSON_BYTES to restore it."
            )
        return text


class _Cells:
    """Reads one column of a batch."""

    def __init__(self, column: Column[Any], shapes: Shapes) -> None:
        self._where = f"{column.table.name}.{column.name}"
        self._type = JSON if isinstance(column.type, JSON) else column.type.python_type
        shape = shapes.get(self._where) or shapes.get(column.name)
        self._document: TypeAdapter[Any] = TypeAdapter(shape if self._type is JSON and shape else Any)
        cell: Any = str if self._type is JSON else shape or _BY_TYPE.get(self._type, self._type)
        cell = cell | None if column.nullable else cell
        self._cells = TypeAdapter(Annotated[list[cell], Field(fail_fast=True)])

    def __call__(self, values: object) -> list[Any]:
        with blaming(self._where):
            cells: list[Any] = self._cells.validate_python(values, strict=True)
            if self._type is bytes:
                return [None if cell is None else bytes.fromhex(cell) for cell in cells]
            return list(map(self._parse, cells)) if self._type is JSON else cells

    def _parse(self, text: str | None) -> Any:
        if text is None:
            return None
        self._document.validate_json(text, strict=True)
        return orjson.loads(text)
