"""Zip files that are no folders, and must not be unpacked: project archives, workbooks and the like."""

import re
import zipfile
from typing import BinaryIO

from earwitness.errors import InvalidInput
from earwitness.remedies import Remedy

_ARCHIVED_TABLE = re.compile(r"(.*/|)tables/annotations\.jsonl")


def is_project_archive(archive: zipfile.ZipFile) -> bool:
    """Also one that was unpacked, as some browsers do, and zipped again with its folder."""
    names = set(archive.namelist())
    return any(
        f"{found[1]}manifest.json" in names for found in map(_ARCHIVED_TABLE.fullmatch, names) if found
    )


def is_document(archive: zipfile.ZipFile) -> bool:
    """Excel's and LibreOffice's files, or those of their word processors."""
    return any(
        name in ("[Content_Types].xml", "mimetype") or name.startswith("xl/") for name in archive.namelist()
    )


def archive_refusal(what: str = "a project's archive") -> InvalidInput:
    return InvalidInput(f"It is {what}, and was not added to this project.", Remedy.RESTORE.on())


def refusal(archive: zipfile.ZipFile) -> InvalidInput | None:
    """Say what the zip is, unless it is a folder of files."""
    names = archive.namelist()
    if is_project_archive(archive):
        return archive_refusal()
    if any(name.startswith("xl/") for name in names):
        return InvalidInput("It is an Excel workbook, not audio.", Remedy.IMPORT_TABLE.on())
    if is_document(archive):
        return InvalidInput("It is an office document, not audio.")
    if names and all(name.endswith(".npy") for name in names):
        return InvalidInput("It is a NumPy file of vectors, not audio.")
    return None


def refuse_as_audio(file: BinaryIO) -> None:
    """Call when a file could not be decoded, to say what it is instead."""
    try:
        with zipfile.ZipFile(file) as archive:
            found = refusal(archive) or InvalidInput("It is a zip inside a zip. Send it on its own.")
    except (zipfile.BadZipFile, ValueError, OSError, NotImplementedError):
        return
    raise found
