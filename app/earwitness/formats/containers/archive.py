"""Guards for packed files."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from earwitness.errors import EarwitnessError, InvalidInput
from earwitness.formats.limits import MAX_BYTES, check_limit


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


def check_unpacked(size: int) -> None:
    check_limit(size, MAX_BYTES, "bytes when unpacked")


def open_archive(file: io.BytesIO) -> zipfile.ZipFile:
    """Open a zip file. Reading a member stops at its declared size, so that size can be trusted."""
    archive = zipfile.ZipFile(file)
    check_unpacked(sum(member.file_size for member in archive.infolist()))
    return archive
