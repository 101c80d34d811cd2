"""Small files for the readers' tests, and a plain view of what was read."""

import csv
import io
import json

import numpy as np
import polars as pl

from earwitness import timed_marks
from earwitness.answers import combine
from earwitness.formats.exports.spreadsheet import escape
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read


def written(frame, container):
    file = io.BytesIO()
    if container == "csv":
        frame = frame.with_columns(escape(pl.col(pl.String)))
    method = {"jsonl": "ndjson", "xlsx": "excel"}.get(container, container)
    getattr(frame, f"write_{method}")(file)
    return file.getvalue()


TAGS = ["dog barking", "siren", "footsteps", "music"]


def reading(data, tags=TAGS, single=False, **options):
    if isinstance(data, list | dict):
        data = json.dumps(data)
    return read(data.encode() if isinstance(data, str) else data, ReadOptions(**options), tags, single)


def stored(answers, tags=TAGS, single=False):
    """Return what a new project would hold: {(clip, annotator): a letter per tag, y, n or -}."""
    names = list(
        zip(
            answers.clips,
            [None] * len(answers) if answers.annotators is None else answers.annotators,
            strict=True,
        )
    )
    pairs = list(dict.fromkeys(names))
    assert set(answers.tags) <= set(tags)
    votes = np.full((len(answers), len(tags)), answers.other_tags, np.int8)
    votes[:, [tags.index(tag) for tag in answers.tags]] = answers.votes
    place = {pair: index for index, pair in enumerate(pairs)}
    _, combined = combine(np.array([place[name] for name in names]), votes, single)
    return {
        pair: "".join("ny-"[vote] for vote in row) for pair, row in zip(pairs, combined.tolist(), strict=True)
    }


def votes(data, tags=TAGS, single=False, **options):
    return stored(reading(data, tags, single, **options).answers, tags, single)


def marks(answers):
    """Return {(clip, annotator): its (start, end, tag) and any band} of the timed answers."""
    found = {}
    for at, *mark in answers.events.select(timed_marks.SCHEMA.names()).sort("answer", "start", "tag").rows():
        own = found.setdefault(
            (answers.clips[at], None if answers.annotators is None else answers.annotators[at]), []
        )
        own += [tuple(cell for cell in mark if cell is not None)] if mark[2] else []
    return found


def skipped(result):
    return {entry["reason"]: entry["rows"] for entry in result.report["skipped"]}


def csv_of(*rows, separator=","):
    text = io.StringIO()
    cells = ([json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row] for row in rows)
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(cells)
    return text.getvalue()


def by_message(value):
    """Name a case by its expected message, not by its file."""
    return value if isinstance(value, str) and "\n" not in value else ""
