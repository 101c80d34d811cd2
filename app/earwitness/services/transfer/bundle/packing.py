"""Write a bundle while it is being sent."""

from collections.abc import Generator, Iterator, Mapping
from functools import partial
from typing import Any

import orjson
import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]
from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db.tables import Project
from earwitness.formats.exports.file_types import TABLES, parquet_blocks
from earwitness.services import files
from earwitness.services.transfer import zipping
from earwitness.services.transfer.bundle import datasheet, labels, sounds, votes
from earwitness.services.transfer.bundle.contents import SPLITS, Choices, Contents
from earwitness.services.transfer.exports import Download, events
from earwitness.services.transfer.exports.scope import Frames
from earwitness.spans import Cutter
from earwitness.storage import scratch_file

BLOCK_BYTES, ROW_GROUP_BYTES = 2**20, 16 * 2**20
_AUDIO = pa.struct({"bytes": pa.binary(), "path": pa.string()})
# How Hugging Face's `datasets` learns from a file that a column is audio.
_IS_AUDIO = {"huggingface": orjson.dumps({"info": {"features": {"audio": {"_type": "Audio"}}}})}


def pack(backend: Backend, project_name: str, choices: Choices) -> Download:
    return Download(f"{project_name}-bundle.zip", "application/zip", _blocks(backend, project_name, choices))


def _blocks(backend: Backend, project_name: str, choices: Choices) -> Generator[bytes | None, None, None]:
    def read(session: Session, project: Project) -> tuple[Contents, set[str]]:
        found = Contents(session, project, choices)
        return found, {sound.file_id for sound in found.sounds.values()}

    bundle, rows, cutter = zipping.ZipStream(), dict[str, int](), Cutter(backend.storage)
    with files.reading(backend) as keep, scratch_file() as spool:
        with zipping.moment(backend, project_name, keep, read) as (*_, contents):
            given, truth = votes.Votes(contents), votes.Truth(contents)
            found = labels.Labels(contents, truth, spool)
            for name, frames in _tables(contents, given, truth, found).items():
                yield from bundle.add(
                    f"{name}.parquet", TABLES["parquet"].write(_counted(frames, rows, name))
                )
            sheet = datasheet.facts(contents, given, found, rows)
        yield None
        for split in filter(found.per_split.get, SPLITS):
            frames = (_with_paths(contents, frame) for frame in found.of_split(split))
            tables = _with_audio(frames, contents.sounds, cutter) if choices.audio else _without_ids(frames)
            yield from bundle.add(f"splits/{split}.parquet", parquet_blocks(tables))
        for sound in contents.sounds.values() if choices.audio_files else ():
            with sounds.opened(cutter, sound) as file:
                yield from bundle.add(sound.path, iter(partial(file.read, BLOCK_BYTES), b""))
    yield from bundle.add("summary.json", [datasheet.summary(sheet)])
    yield from bundle.add("README.md", [datasheet.write(sheet, bundle.sha256).encode()])
    sums = "".join(f"{digest}  {path}\n" for path, digest in bundle.sha256.items())
    yield from bundle.add("SHA256SUMS", [sums.encode()])
    yield from bundle.end()


def _tables(
    contents: Contents, given: votes.Votes, truth: votes.Truth, found: labels.Labels
) -> dict[str, Frames]:
    return {
        "clips": iter([_with_paths(contents, contents.clips).drop("clip_id")]),
        "tags": labels.tags(contents),
        "labels": found.hard(),
        "probabilities": found.soft(),
        "sources": found.sources(),
        "events": votes.timed(contents, events.events(contents.scope)),
        "votes": given.answers(),
        "marks": given.marks(),
        "gold": truth.gold(),
        "rulings": truth.rulings(),
        "gold_events": votes.timed(contents, events.gold(contents.scope)),
        "event_rulings": votes.timed(contents, events.rulings(contents.scope)),
        "annotators": labels.annotators(contents),
    }


def _counted(frames: Frames, rows: dict[str, int], name: str) -> Frames:
    for frame in frames:
        rows[name] = rows.get(name, 0) + len(frame)
        yield frame


def _with_paths(contents: Contents, clips: pl.DataFrame) -> pl.DataFrame:
    if not contents.choices.audio_files:
        return clips
    paths = (sound.path if (sound := contents.sounds.get(number)) else None for number in clips["clip_id"])
    return clips.with_columns(file=pl.Series(list(paths), dtype=pl.String))


def _without_ids(frames: Frames) -> Iterator[Any]:
    return (frame.drop("clip_id").to_arrow() for frame in frames if len(frame))


def _with_audio(frames: Frames, planned: Mapping[int, sounds.Sound], cutter: Cutter) -> Iterator[Any]:
    for frame in frames:
        table, cells, size = frame.drop("clip_id").to_arrow(), list[dict[str, Any] | None](), 0
        for row, sound in enumerate(map(planned.get, frame["clip_id"]), 1):
            if sound:
                with sounds.opened(cutter, sound) as file:
                    data = file.read()
                size += len(data)
            cells.append(sound and {"bytes": data, "path": sound.path.removeprefix("audio/")})
            if size >= ROW_GROUP_BYTES or row == len(frame):
                group = table.slice(row - len(cells), len(cells))
                yield group.append_column("audio", pa.array(cells, _AUDIO)).replace_schema_metadata(_IS_AUDIO)
                cells, size = [], 0
