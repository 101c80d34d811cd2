"""Whose marks on which recording a file holds, by its path."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import AUDIO
from earwitness.formats.timed import raven
from earwitness.formats.timed.recordings import Recordings

_FILE_TYPE = re.compile(r"(?i)\.(txt|csv|tsv|tab|lab|xlsx|parquet|jsonl?)$")
_ENDING = re.compile(r"(?i)[._ -](labels?|selections?|audacity|annotations?|events)$")
_FIELDS = {"{annotator}": "([^/]+?)", "{recording}": "(.+)", "*": "[^/]*?"}
_FIELD = re.compile(r"(\{annotator\}|\{recording\}|\*)")
BY_ANNOTATOR, BY_RECORDING = "{annotator}/{recording}", "{recording}/{annotator}"


class Source(NamedTuple):
    recording: str
    annotator: str


class Lacks(NamedTuple):
    """What the files' own columns and the options leave unsaid."""

    recording: bool
    annotator: bool


def sources(paths: Sequence[str], pattern: str | None, lacks: Lacks, known: Recordings) -> dict[str, Source]:
    bare = {path: _bare(path, known) for path in paths}
    above = posixpath.commonpath([posixpath.dirname(path).lstrip("/") for path in paths])
    shared = len(above.split("/")) if above else 0
    if pattern is None:
        pattern = _usual({path: _below(name, shared) for path, name in bare.items()}, lacks, known)
    if pattern == "{recording}":  # only the folder that was sent is no part of the recordings' names
        shared = min(shared, 1)
    pieces = _FIELD.split(_FILE_TYPE.sub("", pattern))
    fields = [piece for piece in pieces if piece in _FIELDS and piece != "*"]
    regex = re.compile("".join(_FIELDS.get(piece) or re.escape(piece) for piece in pieces))
    misfits = []
    for depth in range(shared, -1, -1):
        matches = {path: regex.fullmatch(_below(name, depth)) for path, name in bare.items()}
        misfits.append([path for path, match in matches.items() if not match])
        if not misfits[-1]:
            return {path: _source(fields, match.groups()) for path, match in matches.items() if match}
    raise InvalidInput(
        f"The path {min(misfits, key=len)[0][:200]!r} is not like {pattern[:100]}. "
        "Move or rename the file, or change `paths`."
    )


def _bare(path: str, known: Recordings) -> str:
    """Take off what the tool put after the name."""
    name = raven.ENDING.sub("", _FILE_TYPE.sub("", path))
    return name if known.like(name) or name.endswith("/") else _ENDING.sub("", name)


def _below(path: str, depth: int) -> str:
    return path.lstrip("/").split("/", depth)[-1]


def _source(fields: Sequence[str], texts: Sequence[str]) -> Source:
    parts = list(zip(fields, texts, strict=True))
    return Source(
        *(
            "/".join(text.strip() for field, text in parts if field == f"{{{role}}}")
            for role in Source._fields
        )
    )


def _usual(names: Mapping[str, str], lacks: Lacks, known: Recordings) -> str:
    """A folder per annotator, unless the names show a folder per recording. Anything else is asked about."""
    if not lacks.annotator:
        return "{recording}"
    depths = {name.count("/") for name in names.values()}
    if depths == {0} and not lacks.recording:
        return "{annotator}"
    for path in [path for path, name in names.items() if "/" not in name][:1]:
        if depths == {0}:
            raise InvalidInput(
                f"Whose marks does {path[:200]!r} hold? All the files lie in one folder, so set `annotator` "
                "if they are one person's. Or send a folder with a folder for each annotator. If the files' "
                "names say it, set `paths`, such as {recording}_{annotator} or {annotator}_{recording}."
            )
        raise InvalidInput(
            f"{path[:200]!r} is in no annotator's folder. Move it into one, or out of the folder. "
            "A table of who listened is sent as `listened`."
        )
    tops, stems = ({name.split("/")[at] for name in names.values()} for at in (0, -1))

    def are_recordings(parts: set[str]) -> bool:
        return 2 * sum(bool(AUDIO.search(part) or known.like(part)) for part in parts) > len(parts)

    def are_numbered(parts: set[str]) -> bool:
        return all(re.search(r"\d", part) for part in parts)

    if depths == {1}:
        if are_recordings(stems) or any(map(raven.is_named_after_sound, names)):
            return BY_RECORDING if are_recordings(tops) and not are_recordings(stems) else BY_ANNOTATOR
        if are_recordings(tops):
            return BY_RECORDING
        if are_numbered(stems) or not are_numbered(tops):
            return BY_ANNOTATOR
    elif all(_ends_like(name, known) for name in names.values()):
        return BY_ANNOTATOR
    other = BY_RECORDING if depths == {1} else "{recording}/" + BY_ANNOTATOR
    raise InvalidInput(
        f"Which part of {next(iter(names))[:200]!r} is the annotator? Set `paths` to a pattern such as "
        f"{BY_ANNOTATOR} or {other}. A * in it stands for a part that does not matter."
    )


def _ends_like(name: str, known: Recordings) -> bool:
    """Whether the folders below the top one are those of the recording."""
    folders = posixpath.dirname(name).partition("/")[2]
    return any(
        f"/{posixpath.dirname(each)}".endswith(f"/{folders}") or not folders for each in known.like(name)
    )
