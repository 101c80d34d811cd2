"""The paths that name uploaded audio. The service and the client go by the same rules."""

import unicodedata
import zipfile
from collections.abc import Collection
from pathlib import PurePosixPath

_TABLES = (".txt", ".csv", ".tsv", ".tab", ".lab", ".xlsx", ".parquet", ".json", ".jsonl")
_UNIX, _UTF_8 = 3, 0x800


def is_nested(one: str, other: str) -> bool:
    """Whether the paths differ only by top folders, as a folder's and its zip's often do."""
    one, other = ("/" + unicodedata.normalize("NFC", path).replace("\\", "/") for path in (one, other))
    return one.endswith(other) or other.endswith(one)


def files_in(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    """List a zip's files with their paths, less the `./` that some programs write."""
    named = ((_spelling(entry).replace("\\", "/"), entry) for entry in archive.infolist())
    return [(str(PurePosixPath(name)), entry) for name, entry in named if not name.endswith("/")]


def is_hidden(path: str) -> bool:
    return any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in path.split("/"))


def is_table(path: str) -> bool:
    """Whether a file in a folder of annotations is read."""
    name = path.rpartition("/")[2].lower()
    return name.endswith(_TABLES) and not (is_hidden(path) or name.startswith(("readme", "license", "~$")))


def left_out_folder(zip_name: str, paths: Collection[str]) -> str:
    """Return `site1/` for a `site1.zip` that does not hold that folder, and so may have been made in it."""
    folder = f"{PurePosixPath(zip_name).stem}/"
    return "" if any(path.startswith(folder) for path in paths) else folder


def _spelling(entry: zipfile.ZipInfo) -> str:
    """Names packed on macOS or Linux are UTF-8, but often lack the flag without which zipfile reads cp437."""
    if entry.create_system == _UNIX and not entry.flag_bits & _UTF_8:
        return entry.orig_filename.encode("cp437").decode(errors="replace")
    return entry.filename
