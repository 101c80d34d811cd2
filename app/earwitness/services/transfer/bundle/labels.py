"""A bundle's tables of what the consensus found."""

import pickle
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import select

from earwitness import run_reports
from earwitness.answers import NOT_ASKED, YES
from earwitness.db.bulk import among, select_frame
from earwitness.db.tables import Annotator, Label
from earwitness.formats.exports.votes import TAG_PREFIX
from earwitness.rates import RATES
from earwitness.services.consensus import consensus
from earwitness.services.projects import parents, pseudonyms
from earwitness.services.transfer.bundle.contents import Contents
from earwitness.services.transfer.bundle.votes import CELLS_AT_ONCE, ROWS_AT_ONCE, Truth
from earwitness.services.transfer.exports import runs
from earwitness.services.transfer.exports.scope import Frames, text

SOURCES = (None, "consensus", "gold", "ruling", "timed")
_NONE, _CONSENSUS, _GOLD, _RULING, _TIMED = range(len(SOURCES))
_STORED = pl.Schema({"clip_id": pl.Int64, **dict.fromkeys(("yes", "probabilities", "gold"), pl.Binary)})


class _Part(NamedTuple):
    clips: pl.DataFrame
    yes: NDArray[np.bool_]
    chances: NDArray[np.float64]
    sources: NDArray[np.int8]


class Labels:
    """Read once into `spool`, because several tables need them, and some after the database is let go."""

    def __init__(self, contents: Contents, truth: Truth, spool: BinaryIO) -> None:
        self._tags, self._single, self._spool, self._parts = contents.tags, contents.scope.single, spool, 0
        self.per_split, self.per_source = Counter[str](), np.zeros(len(SOURCES), np.int64)
        self.positives, self.doubtful = np.zeros(len(self._tags), np.int64), 0
        for part in _read(contents, truth):
            pickle.dump(part, spool)
            self._parts += 1
            self.per_split.update(dict(part.clips["split"].value_counts().iter_rows()))
            self.per_source += np.bincount(part.sources.ravel(), minlength=len(SOURCES))
            self.positives += part.yes.sum(0)
            sure = np.where(part.yes, part.chances, 1 if self._single else 1 - part.chances)
            self.doubtful += int((sure < consensus.SURE).any(1).sum())

    def hard(self) -> Frames:
        for clips, yes, chances, _ in self._spooled():
            yield run_reports.labels(clips["clip"], self._tags, yes, chances, self._single)

    def soft(self) -> Frames:
        for clips, _, chances, _ in self._spooled():
            yield run_reports.per_tag(clips["clip"], self._tags, chances)

    def sources(self) -> Frames:
        for clips, *_, sources in self._spooled():
            words, size = text(SOURCES).gather(sources.ravel("F").astype(np.uint32)), len(clips)
            columns = {TAG_PREFIX + tag: words.slice(at * size, size) for at, tag in enumerate(self._tags)}
            yield pl.DataFrame({"clip": clips["clip"], **columns})

    def of_split(self, split: str) -> Frames:
        """A row per clip, as a training loop takes it."""
        for clips, yes, chances, _ in self._spooled():
            chosen = (clips["split"] == split).to_numpy()
            clips, yes, chances = clips.filter(chosen).drop("split"), yes[chosen], chances[chosen]
            soft = pl.Series(chances).cast(pl.List(pl.Float64)).list.eval(pl.element().fill_nan(None))
            rows, columns = np.nonzero(yes)
            heard = pl.DataFrame({"row": rows, "tags": text(self._tags).gather(columns)})
            heard = heard.group_by("row", maintain_order=True).agg("tags")
            table = clips.with_row_index("row").cast({"row": pl.Int64})
            table = table.join(heard, "row", "left", maintain_order="left").drop("row")
            table = table.with_columns(pl.col("tags").fill_null([]), probabilities=soft)
            yield table.with_columns(label=pl.col("tags").list.first()) if self._single else table

    def _spooled(self) -> Iterator[_Part]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._parts))


def _read(contents: Contents, truth: Truth) -> Iterator[_Part]:
    session, project, run = contents.scope.session, contents.scope.project, contents.run
    tags, trusted = consensus.tags_of(project, run), _trusted(contents, truth)
    query = select(*(getattr(Label, name) for name in _STORED)).where(Label.consensus_id == run.id)
    clips = contents.clips.join(
        truth.clips.select("clip_id").with_row_index("truth", 1), "clip_id", "left", maintain_order="left"
    )
    for some in list(clips.iter_slices(min(ROWS_AT_ONCE, CELLS_AT_ONCE // (1 + len(tags))))) or [clips]:
        chosen = among(session, Label.clip_id, some["clip_id"].sort())
        rows = some.join(
            select_frame(session, map(query.where, chosen), _STORED), "clip_id", maintain_order="left"
        )
        yes, chances = tags.unpack(rows["yes"].to_list()), tags.unpack_floats(rows["probabilities"].to_list())
        given = trusted[rows["truth"].fill_null(0).to_numpy()]
        sources = np.where(np.isnan(chances) & ~yes, np.int8(_NONE), np.int8(_CONSENSUS))
        sources[tags.unpack(rows["gold"].fill_null(b"").to_list())] = _TIMED
        sources = np.where((given != _NONE) & ((chances == 0) | (chances == 1)), given, sources)
        yield _Part(rows.select(contents.clips.columns), yes, chances, sources)


def _trusted(contents: Contents, truth: Truth) -> NDArray[np.int8]:
    """Where gold or a ruling fixed a label, after a first row for the clips that have neither."""
    tree = parents.tree(contents.scope.project)
    final, unruled = tree.implied(truth.ruled_in), tree.implied(truth.unruled)
    known = final != NOT_ASKED
    if contents.scope.single:
        known |= (final == YES).any(1, keepdims=True)
    found = np.where(truth.is_ruled | (final != unruled), _RULING, _GOLD) * known
    return np.pad(found * contents.run.settings["use_gold"], ((1, 0), (0, 0))).astype(np.int8)


def annotators(contents: Contents) -> Frames:
    """Only figures: the full export also names rounds and other annotators."""
    table = pl.concat(runs.annotators(contents.scope, Annotator.annotation_count > 0))
    table = table.select("annotator", "annotations", "competence", *RATES, "flags")
    if not contents.choices.real_names:
        names = pseudonyms.by_name(contents.scope.session, contents.scope.project)
        table = table.with_columns(pl.col("annotator").replace_strict(names, return_dtype=pl.String))
    yield table.sort("annotator")


def tags(contents: Contents) -> Frames:
    parent, names = parents.tree(contents.scope.project).named(contents.tags), contents.tags
    yield pl.DataFrame({"tag": text(names), "parent": text([parent.get(name) for name in names])})
