"""What is sent: files, the recordings in folders and zips, bytes, and data frames."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Protocol, runtime_checkable

from earwitness import packed, paths
from earwitness.errors import InvalidInput
from earwitness.names import clean_name
from earwitness.printable import printable

FilePath = str | os.PathLike[str]
Recordings = FilePath | Iterable[FilePath] | Mapping[str, FilePath | bytes]

# Formats that the service cannot decode are here too, so that they are rejected aloud and not passed over.
_AUDIO = "wav wave bwf rf64 w64 flac ogg oga opus mp3 m4a m4b mp4 mov webm weba mka mkv aac aif aiff caf wma"
_SUFFIXES = {"", *(f".{suffix}" for suffix in _AUDIO.split())}
CHUNK_BYTES = 2**20
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)


@runtime_checkable
class Frame(Protocol):
    """A Polars or pandas data frame, told apart without importing either."""

    def head(self) -> Any: ...


Table = FilePath | bytes | Frame


@dataclass(frozen=True)
class OutgoingFile:
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    path: Path | None = None  # of the file, or of the zip that holds it
    folder: str = ""  # the start of the name, where a whole folder is sent

    def fault(self, read: Callable[[bytes], object] = len) -> str | None:
        """Pass the content to `read`, and say why it cannot be sent. That would fail a whole request."""
        try:
            clean_name(self.name, "file")
            with self.open() as file:
                while chunk := file.read(CHUNK_BYTES):
                    read(chunk)
        except InvalidInput as error:
            return str(error)
        except OSError as error:
            return f"It cannot be read: {error.strerror or error}."
        return None


@dataclass
class Found:
    sources: list[OutgoingFile] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # in a folder or a zip, and not named like audio


def one_file(data: FilePath | bytes, name: str | None = None) -> OutgoingFile:
    if isinstance(data, bytes):
        return OutgoingFile(name or "upload", len(data), partial(io.BytesIO, data))
    path = Path(data)
    return OutgoingFile(name or path.name, path.stat().st_size, lambda: path.open("rb"), path)


def one_table(table: Table) -> OutgoingFile:
    if isinstance(table, str | os.PathLike) and Path(table).is_dir():
        return one_file(zipped(Path(table)), printable(_top(Path(table))))
    if isinstance(table, str | os.PathLike | bytes):
        file = one_file(table)  # The content decides the layout, but a label file's name is its recording's.
        return file if file.name.isprintable() else replace(file, name="table")
    from earwitness.client.frames import to_parquet

    return one_file(to_parquet(table))


def _top(folder: Path) -> str:
    return Path(os.path.normpath(folder.absolute())).name.lstrip(".") or "folder"


def zipped(folder: Path) -> bytes:
    """Pack a folder of annotations. Its other files go as their names only."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in _walk(folder, f"{_top(folder)}/"):
            content = file.path.read_bytes() if file.path and paths.is_table(file.name) else b""
            archive.writestr(printable(file.name), content)
    return packed.getvalue()


@contextmanager
def find_recordings(given: Recordings, clips: Container[str] = ()) -> Iterator[Found]:
    """A recording's name is its file name, its path in a zip, or a folder's name and its path in that.

    The `a.wav` in `site1.zip` is named `site1/a.wav` if that is one of the `clips`.
    """
    found = Found()
    with ExitStack() as zips:
        if isinstance(given, Mapping):
            found.sources = [one_file(data, name) for name, data in given.items()]
        else:
            for path in dict.fromkeys(map(Path, [given] if isinstance(given, str | os.PathLike) else given)):
                if path.is_dir():
                    # `.` has a name too. Unlike `resolve`, this leaves a link the name that was typed.
                    name = Path(os.path.normpath(path.absolute())).name
                    _keep_audio(_walk(path), found, name and f"{name}/")
                elif path.suffix.lower() == ".zip":
                    _keep_audio(_unzip(path, zips, clips), found)
                else:
                    found.sources.append(one_file(path))
        _check(found)
        yield found


def batches(sources: Iterable[OutgoingFile], files: int, size: int) -> Iterator[list[OutgoingFile]]:
    batch: list[OutgoingFile] = []
    held = 0
    for source in sources:
        if batch and (len(batch) == files or held + source.size > size):
            yield batch
            batch, held = [], 0
        batch.append(source)
        held += source.size
    if batch:
        yield batch


def _keep_audio(sources: Iterable[OutgoingFile], found: Found, folder: str = "") -> None:
    for source in sources:
        name = PurePosixPath(source.name)
        if not paths.is_hidden(source.name):
            if name.suffix.lower() in _SUFFIXES:
                found.sources.append(replace(source, name=folder + source.name, folder=folder))
            else:
                found.skipped.append(folder + source.name)


def _walk(folder: Path, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[OutgoingFile]:
    """Follows links, except back up the tree. A broken link is kept, to be rejected by name."""
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield one_file(path, prefix + path.name)
        elif not path.exists():
            yield OutgoingFile(prefix + path.name, 0, partial(io.FileIO, path), path)
        elif path.is_dir() and not paths.is_hidden(path.name) and path.resolve() not in above:
            yield from _walk(path, f"{prefix}{path.name}/", above)


def _unzip(path: Path, zips: ExitStack, clips: Container[str]) -> Iterator[OutgoingFile]:
    try:
        archive = zips.enter_context(zipfile.ZipFile(path))
    except _BAD_ZIP as error:
        raise InvalidInput(f"{path} is a damaged zip ({error}). Pack it again.") from None
    if refusal := packed.refusal(archive):
        cause = refusal.explained.get("cause", refusal)
        raise InvalidInput(f"{path}: {cause} Nothing was sent.", refusal.explained.get("remedy"))

    @contextmanager
    def unpacked(entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        try:
            with archive.open(entry) as file:
                yield file
        except _BAD_ZIP as error:
            raise InvalidInput(f"{entry.filename!r} cannot be unpacked: {error}.") from None

    entries = paths.files_in(archive)
    folder = paths.left_out_folder(path.name, [name for name, _ in entries])
    for name, entry in entries:
        known = folder + name in clips
        yield OutgoingFile(folder + name if known else name, entry.file_size, partial(unpacked, entry), path)


def _check(found: Found) -> None:
    if not found.sources:
        others = f" Skipped {len(found.skipped):,}, such as {found.skipped[0]!r}." if found.skipped else ""
        raise InvalidInput(f"There are no audio files to send.{others} Check the path.")
    first: dict[str, OutgoingFile] = {}
    for source in found.sources:
        if (other := first.setdefault(source.name.strip(), source)) is not source:
            raise InvalidInput(
                f"Two files would both be named {source.name!r}: from {other.path} and {source.path}. "
                "Send a folder that holds both, unzipped, so that their folders are in the names."
            )
