"""Which files are read by their paths, and how a reading names them."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from earwitness import paths
from earwitness.answers import Answers
from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import AUDIO
from earwitness.formats.cells.headers import CLIP, listing
from earwitness.formats.containers.archive import files_in_zip
from earwitness.formats.containers.opening import is_text, open_file, utf8_lines
from earwitness.formats.options import ReadOptions
from earwitness.formats.report import Report, Skipped
from earwitness.formats.timed import audacity, raven
from earwitness.formats.timed.joining import Folder

_START = 2**14  # bytes, which show a file's layout


def files_of(data: bytes, name: str, options: ReadOptions) -> dict[str, bytes] | None:
    """Return a zip's files, or as a folder of one, a label file whose name is its recording's."""
    if not is_text(data) or data.startswith(b"PK\x05\x06"):
        return files_in_zip(data)
    if not paths.is_table(name) or options.clip_column or options.format not in (None, "events"):
        return None
    return {name: data} if options.paths or _names_no_recording(data, name, options) else None


def _names_no_recording(data: bytes, name: str, options: ReadOptions) -> bool:
    try:
        start = (
            utf8_lines(data[:_START], options.encoding)[0]
            if len(data) <= _START or b"\0" in data[:4]
            else data[:_START]
        )
        if start.isspace():
            return name.lower().endswith(".txt") and bool(options.annotator or options.kind == "gold")
        if audacity.is_audacity(start.replace(b"\r\n", b"\n").removeprefix(b"\xef\xbb\xbf")):
            return True
        if b"begin" not in start.lower():
            return False
        names = next(iter(open_file(start[: start.rfind(b"\n") + 1], options).blocks))[1]
    except (InvalidInput, StopIteration):  # said again when the whole file is read
        return False
    is_bare = names.is_empty() and raven.is_named_after_sound(name)
    return raven.is_raven(names.columns) and (is_bare or not CLIP.matches(names.columns))


def sorted_files(files: Mapping[str, bytes]) -> tuple[dict[str, bytes], list[str], list[str]]:
    """Return the tables, the names of the audio files, and those of the rest."""
    tables = {name: data for name, data in files.items() if paths.is_table(name)}
    others = [name for name in files if name not in tables and not paths.is_hidden(name)]
    if not tables:
        raise InvalidInput(
            f"The folder holds no tables or label files, only {listing(others, 3)}, and audio is "
            "uploaded, not imported."
        )
    audio = {name for name in others if AUDIO.search(name)}
    return tables, sorted(audio), [name for name in others if name not in audio]


def place_rows(report: Report, folder: Folder) -> None:
    def placed(entry: Skipped) -> Skipped:
        rows = pl.Series(entry["rows"]).to_numpy()
        files = folder.files_of(rows)
        reason = f"{entry['reason']}, first in {folder.paths[files[0]][:200]!r}"
        return Skipped(
            reason=reason, count=entry["count"], rows=folder.own_rows(rows[files == files[0]]).tolist()
        )

    report["skipped"] = list(map(placed, report["skipped"]))
    report["remarks"] = list(map(folder.placed, report["remarks"]))
    if folder.is_audacity and "event" in report["columns"]:
        report["layout"], report["columns"] = "audacity", {}


def with_files(answers: Answers, folder: Folder) -> Answers:
    """Name each mark's file, and its row in that."""
    if answers.events is None:
        return replace(answers, rows=None)
    rows = answers.events["row"].fill_null(1).to_numpy()
    files = pl.Series(folder.paths).gather(folder.files_of(rows))
    return replace(
        answers, rows=None, events=answers.events.with_columns(file=files, row=folder.own_rows(rows))
    )
