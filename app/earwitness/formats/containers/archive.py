"""Guards for packed files."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from earwitness import packed, paths
from earwitness.errors import EarwitnessError, InvalidInput
from earwitness.formats.limits import MAX_BYTES, MAX_FILES, check_limit


@contextmanager
def damaged(what: str) -> Iterator[None]:
    """Blame the file for a binary reader's failure, which can be an exception of any type."""
    try:
        yield
    except EarwitnessError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0][:150]
        raise InvalidInput(f"The {what} is damaged or cut short ({cause}). Save it again.") from error


def files_in_zip(data: bytes) -> dict[str, bytes] | None:
    """Return a zipped folder's files, of which audio comes empty. A workbook is a zip too, and no folder."""
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")) or not zipfile.is_zipfile(io.BytesIO(data)):
        return None
    with damaged("zip"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if packed.is_document(archive):
            return None
        if packed.is_project_archive(archive):
            raise packed.archive_refusal()
        entries = dict(paths.files_in(archive))
        check_limit(len(entries), MAX_FILES, "files in it")
        tables = {name: entry for name, entry in entries.items() if paths.is_table(name)}
        check_unpacked(sum(entry.file_size for entry in tables.values()))
        return {name: archive.read(tables[name]) if name in tables else b"" for name in sorted(entries)}


def check_unpacked(size: int) -> None:
    check_limit(size, MAX_BYTES, "bytes when unpacked")


def open_archive(file: io.BytesIO) -> zipfile.ZipFile:
    """Open a zip file. Reading a member stops at its declared size, so that size can be trusted."""
    archive = zipfile.ZipFile(file)
    check_unpacked(sum(member.file_size for member in archive.infolist()))
    return archive
