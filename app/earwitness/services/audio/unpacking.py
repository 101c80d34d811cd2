"""Uploaded files, with each zip replaced by the files in it."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO, NoReturn

from earwitness import packed, paths
from earwitness.errors import InvalidInput, TooLarge
from earwitness.settings import Settings
from earwitness.storage import scratch_file

_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}
_UNREADABLE = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError)


@dataclass(frozen=True)
class Upload:
    name: str
    open: Callable[[], AbstractContextManager[BinaryIO]]  # may raise InvalidInput
    full_name: str | None = None  # with the folder that its zip may have been made in

    @classmethod
    def of(cls, name: str, file: BinaryIO) -> "Upload":
        return cls(name, lambda: nullcontext(file))


def unpack(files: Sequence[tuple[str, BinaryIO]], settings: Settings) -> list[Upload]:
    uploads, unpacked_bytes = [], 0
    for name, file in files:
        file.seek(0)
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            uploads.append(Upload.of(name, file))
            continue
        try:
            archive = zipfile.ZipFile(file)
        except _UNREADABLE as error:
            uploads.append(Upload(name, partial(_refuse, f"It is a damaged zip ({error}). Pack it again.")))
            continue
        if packed.refusal(archive):  # It stays whole: a model on vectors takes a workbook.
            uploads.append(Upload.of(name, file))
            continue
        above, entries = name[: name.rfind("/") + 1], paths.files_in(archive)
        folder = paths.left_out_folder(name, [path for path, _ in entries])
        for path, entry in entries:
            if _CLUTTER.isdisjoint(path.split("/")):
                uploads.append(Upload(above + path, partial(_extract, archive, entry), above + folder + path))
                unpacked_bytes += entry.file_size  # zipfile never yields more than this
    if len(uploads) > settings.max_files:
        raise TooLarge(
            f"A request may hold {settings.max_files:,} files (EARWITNESS_MAX_FILES). Send them in parts."
        )
    if unpacked_bytes > settings.max_unpacked_bytes:
        raise TooLarge(
            f"The upload unpacks to more than {settings.max_unpacked_bytes:,} bytes "
            "(EARWITNESS_MAX_UNPACKED_BYTES). Send it in parts."
        )
    return uploads


def _refuse(cause: str) -> NoReturn:
    raise InvalidInput(cause)


@contextmanager
def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[BinaryIO]:
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other methods with no bound on memory.
        raise InvalidInput(
            "It is packed by another method than deflate. Pack it again with the usual settings."
        )
    with scratch_file() as copy:
        try:
            with archive.open(entry) as member:
                shutil.copyfileobj(member, copy)
        except _UNREADABLE as error:
            raise InvalidInput(f"It cannot be unpacked: {error}") from None
        yield copy
