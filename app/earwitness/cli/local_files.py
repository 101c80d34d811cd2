"""Reading and writing tables here, by the same code that the service uses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter, ValidationError

from earwitness.answers import NOT_ASKED, YES, Answers
from earwitness.choices import Choice
from earwitness.cli import outputs
from earwitness.cli.terminal import note
from earwitness.client.sources import zipped
from earwitness.client.writing import table_format, writing
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import by_key, header_key, is_result
from earwitness.formats.cells.table import load_table
from earwitness.formats.cells.tag_names import MEANS_NO_TAG, MISSING_WORDS, NO_TAG_WORDS
from earwitness.formats.containers.archive import files_in_zip
from earwitness.formats.containers.opening import open_file
from earwitness.formats.exports.file_types import TABLES
from earwitness.formats.limits import MAX_BYTES, check_limit
from earwitness.formats.one_file import Reading
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from earwitness.names import did_you_mean, tag_key, unknown_tag
from earwitness.segments import MARK, split

# With fewer answers than this, one tag in each can be chance.
ANSWERS_TO_TELL_CHOICE = 30
_SHARED = ("url_folders", "encoding", "clip_extension", "segment_seconds", "ignore_columns")
_COLUMNS = ("clip_column", "tag_column", "value_column", "start_column", "end_column")


def load(path: Path) -> bytes:
    if path.is_dir():
        return zipped(path)
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    return path.read_bytes()


def load_each(paths: Sequence[Path], options: ReadOptions) -> dict[str, bytes]:
    """Return each annotator's file, under the name that it has without its extension."""
    if options.annotator or options.sheet_per_annotator:
        raise InvalidInput("The files name the annotators. Leave out `annotator` and `sheet_per_annotator`.")
    named: dict[str, Path] = {}
    for path in paths:
        if is_result(path.stem) or path.stem.startswith("all-labels"):  # as *.csv would sweep in
            raise InvalidInput(f"By its name, {path} holds nobody's own answers. Leave it out, or rename it.")
        if (other := named.setdefault(path.stem.strip(), path)) != path:
            raise InvalidInput(f"{other} and {path} would be one annotator. Rename or join them.")
    return {name: load(path) for name, path in named.items()}


def read_new(
    data: bytes | dict[str, bytes],
    options: ReadOptions,
    choice: Choice | None,
    listened: bytes | None = None,
    name: str = "",
) -> tuple[Reading, Choice]:
    """Read the file that starts a campaign, and settle its choice."""
    reading = read(data, options, single=choice == "single", name=name, listened=listened, adds_tags=True)
    lists_hits = listened is not None or options.heard == "all" or reading.hits == "events"
    lists_hits |= any(part and part.events is not None for part in (reading.answers, reading.gold))
    if choice is None and not lists_hits and _picks_one(reading, data, options, name):
        note("Every answer has one tag, so this is taken as single choice. If not, pass --choice multiple.")
        return read_new(data, options, "single", name=name)
    return reading, choice or "multiple"


def read_gold(
    path: Path, options: ReadOptions, own: Sequence[str], votes: Reading, choice: Choice
) -> Answers | None:
    """`own` holds the gold's options, as NAME=VALUE."""
    tags = votes.report["tags"]
    has_segments = bool(votes.answers and votes.answers.clips.str.contains(MARK, literal=True).any())
    heard = {split(clip)[0] for clip in votes.answers.clips.unique()} if votes.answers else set()
    try:
        data = load(path)
        reading = read(
            data,
            _of_gold(data, options, own),
            tags,
            choice == "single",
            path.name,
            has_segments=has_segments,
            recordings=lambda: dict.fromkeys(heard, True),
        )
        for tag in reading.report["new_tags"]:
            raise InvalidInput(unknown_tag(tag, tags))
    except InvalidInput as error:
        # The command's own options would change how the votes are read.
        message = re.sub(r"`(\w+)`", r"\1", str(error))
        if advised := re.search(r"`(\w+)`", str(error)):
            message += f" For the gold, give an option as in --gold-option {advised[1]}=VALUE."
        raise InvalidInput(f"In the gold, {path}: {message}") from None
    return reading.gold


def _of_gold(data: bytes, options: ReadOptions, own: Sequence[str]) -> ReadOptions:
    """An option that names a column of the votes holds for the gold too, where that has the column."""
    given: dict[str, Any] = {name: getattr(options, name) for name in _SHARED} | {
        "kind": "gold",
        "audio_later": True,
    }
    values = defaultdict(list)
    for name, _, value in (option.partition("=") for option in own):
        values[name.strip("-").replace("-", "_")].append(value)
    for name in values.keys() - vars(options).keys():
        raise InvalidInput(f"There is no option {name!r}.{did_you_mean(name, vars(options))}")
    given |= {name: all_ if getattr(ReadOptions(), name) == () else all_[-1] for name, all_ in values.items()}
    try:
        of_gold = TypeAdapter(ReadOptions).validate_python(given)
    except ValidationError as error:
        raise InvalidInput("{loc[0]} cannot be {input!r}. {msg}.".format(**error.errors()[0])) from None
    if files_in_zip(data) is not None or not data.strip():
        return of_gold
    hinted = replace(of_gold, clip_column=of_gold.clip_column or options.clip_column)
    headers = by_key(load_table(open_file(data, hinted)))
    columns = {
        name: getattr(options, name) for name in _COLUMNS if getattr(options, name) and name not in given
    }
    held = {
        name: each
        for name, each in columns.items()
        if all(header_key(part) in headers for part in each.split("/"))
    }
    return replace(of_gold, **held)


def write_table(frames: Iterable[pl.DataFrame], path: Path) -> None:
    with writing(outputs.destination(path)) as file:
        file.writelines(TABLES[table_format(path)].write(frames))


def _picks_one(reading: Reading, data: bytes | dict[str, bytes], options: ReadOptions, name: str) -> bool:
    if any(remark.endswith(MEANS_NO_TAG) for remark in reading.report["remarks"]):
        reading = read(data, options, NO_TAG_WORDS, name=name)  # `None` may be one of the choices
    elif reading.report["parents"]:
        reading = read(data, options, name=name)  # without the ticks on a taxonomy's branches
    answers = reading.answers or reading.gold
    if answers is None or len(answers) < ANSWERS_TO_TELL_CHOICE:
        return False
    if sum(tag_key(tag) not in MISSING_WORDS for tag in answers.tags) < 2:
        return False
    return bool(((answers.votes == YES).sum(1) == 1).all() and (answers.votes != NOT_ASKED).all())
