"""Write many clips' audio into a folder or a zip."""

import re
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from earwitness import segments
from earwitness.client.connection import Connection, Progress
from earwitness.client.replies import Clip
from earwitness.client.writing import suffix_of, writing
from earwitness.errors import InvalidInput

REQUESTS_AT_ONCE = 4
Fetch = Callable[[str, Path], None]


def chosen(clips: Sequence[Clip], names: Sequence[str] | None, get: Callable[[str], Clip]) -> list[Clip]:
    """A recording that has segments stands for them. With no names, take all that have audio."""
    audible = [(clip, audio) for clip in clips if (audio := clip["audio"])]
    parts: dict[str, list[Clip]] = {}
    for clip, audio in sorted(audible, key=lambda pair: pair[1].get("start", 0)):
        if "start" in audio:
            parts.setdefault(audio["name"], []).append(clip)
    by_name, found = {clip["name"]: clip for clip in clips}, {}
    wholes = [clip["name"] for clip, audio in audible if "start" not in audio]
    for name in wholes if names is None else names:
        clip = by_name.get(name) or get(name)
        if not (own := clip["audio"]):
            raise InvalidInput(f"{name!r} has no audio.")
        for each in [clip] if "start" in own else parts.get(own["name"], [clip]):
            found[each["name"]] = each
    if not found:
        raise InvalidInput("No clip has audio.")
    return list(found.values())


def save(connection: Connection, clips: Sequence[Clip], to: Path, fetch: Fetch) -> list[str]:
    """Return the files' paths within `to`."""
    paths = _paths(clips)
    if suffix_of(to) != ".zip":
        _fetch_all(connection, paths, to, fetch)
    else:
        with (
            writing(to) as file,
            tempfile.TemporaryDirectory() as folder,
            zipfile.ZipFile(file, "w") as archive,
        ):
            _fetch_all(connection, paths, Path(folder), fetch, archive)
    return list(paths.values())


def _fetch_all(
    connection: Connection,
    paths: dict[str, str],
    folder: Path,
    fetch: Fetch,
    archive: zipfile.ZipFile | None = None,
) -> None:
    def fetch_one(name: str) -> str:
        (folder / paths[name]).parent.mkdir(parents=True, exist_ok=True)
        fetch(name, folder / paths[name])
        return paths[name]

    pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
    try:
        for done, path in enumerate(pool.map(fetch_one, paths), 1):
            if archive:
                archive.write(folder / path, path)
                (folder / path).unlink()
            connection.report(Progress("downloading", done, len(paths)))
    finally:
        pool.shutdown(cancel_futures=True)


def _paths(clips: Sequence[Clip]) -> dict[str, str]:
    """A name keeps its folders, but cannot lead out of the one that is written to."""
    paths, owners = {}, dict[str, str]()
    for clip in clips:
        name = clip["name"]
        steps = [step for step in re.split(r"[/\\]", name) if step.strip(". ")]
        path = re.sub(r'[:*?"<>|]', "_", "/".join(steps)) or "_"
        paths[name] = path = path + segments.FILE_SUFFIX * ("start" in (clip["audio"] or ()))
        if (other := owners.setdefault(path.casefold(), name)) != name:
            raise InvalidInput(f"{other!r} and {name!r} would be one file on some systems. Rename one.")
    return paths
