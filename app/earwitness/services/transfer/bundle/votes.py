"""A bundle's tables of what people said: votes, marks, gold and rulings."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import func, select

from earwitness import timed_marks
from earwitness.answers import NOT_ASKED, VoteArray
from earwitness.db.bulk import among, select_frame
from earwitness.db.tables import Annotation, Clip, Gold, Ruling
from earwitness.formats.exports.votes import votes_frame
from earwitness.services.consensus.snapshots import positions
from earwitness.services.projects import name_lookup
from earwitness.services.transfer.bundle.contents import Contents
from earwitness.services.transfer.exports.scope import Frames
from earwitness.services.votes import timed_answers
from earwitness.timing import GIVEN

ROWS_AT_ONCE, CELLS_AT_ONCE = 50_000, 2_000_000
_ANSWER = {"clip_id": pl.Int64, "annotator_id": pl.Int64, "yes": pl.Binary, "asked": pl.Binary}


class Votes:
    def __init__(self, contents: Contents) -> None:
        self._contents, self._session, self._tags = contents, contents.scope.session, contents.scope.tags
        self._own = Clip.project_id == contents.scope.project.id
        self._people = pl.DataFrame(
            list(contents.people.items()), {"annotator_id": pl.Int64, "annotator": pl.String}, orient="row"
        )
        self.rounds: dict[str, str] = {}
        self.left_out = 0

    def answers(self) -> Frames:
        """A time, a length or a round has a column only where some answer has one."""
        known = [name for name in GIVEN if self._per_clip[name].sum()]
        self.rounds = self._rounds() if "round" in known else {}
        left_out = self._contents.run.left_out or {"annotators": self._contents.run.settings["exclude"]}
        uncounted = pl.col("annotator_id").is_in(left_out["annotators"])
        if rounds := [f"{who} {name}" for who, name in left_out.get("rounds", []) if "round" in known]:
            uncounted |= pl.format("{} {}", "annotator_id", "round").is_in(rounds).fill_null(False)
        for part in self._parts({**_ANSWER, **{name: GIVEN[name] for name in known}}, "answers"):
            votes = self._tags.unpack_votes(part["yes"].to_list(), part["asked"].to_list())
            extra = part.select(*known, counted=(~uncounted).cast(pl.Int8))
            if self.rounds:
                extra = extra.with_columns(pl.col("round").replace_strict(self.rounds, default=None))
            self.left_out += len(part) - int(extra["counted"].sum())
            yield votes_frame(part["clip"], part["annotator"], self._contents.tags, votes, extra)

    def marks(self) -> Frames:
        """An answer with no marks has a row with no times."""
        tags = dict(zip(self._tags.names, self._contents.tags, strict=True))
        for part in self._parts({**_ANSWER, "marks": pl.Binary}, "marks"):
            found = timed_answers.of_stored(part["marks"].to_list(), part["yes"].to_list(), self._tags)
            found = timed_marks.SCHEMA.to_frame() if found is None else found
            found = found.sort("answer", maintain_order=True).with_columns(pl.col("tag").replace(tags))
            yield part.select("clip", "annotator")[found["answer"]].hstack(found.drop("answer"))

    def _parts(self, schema: dict[str, Any], having: str) -> Frames:
        """Yield the answers of a few of the clips that have this field in one, and at least once."""
        query = select(*(getattr(Annotation, name) for name in schema))
        size = min(ROWS_AT_ONCE, CELLS_AT_ONCE // (1 + len(self._tags)))
        counts = self._per_clip.filter(pl.col(having) > 0).select("clip_id", "answers")
        clips = self._contents.clips.select("clip_id", "clip").with_row_index("place")
        clips = clips.join(counts, "clip_id", maintain_order="left")
        clips = clips.with_columns(part=pl.col("answers").cum_sum() // size)
        for some in clips.partition_by("part") or [clips]:
            chosen = among(self._session, Annotation.clip_id, some["clip_id"].sort())
            rows = select_frame(self._session, map(query.where, chosen), pl.Schema(schema))
            yield rows.join(some, "clip_id").join(self._people, "annotator_id").sort("place", "annotator")

    @cached_property
    def _per_clip(self) -> pl.DataFrame:
        """How many answers each clip has, and how many of those have each field that is optional."""
        optional = [*GIVEN, "marks"]
        counts = (func.count(getattr(Annotation, name)) for name in optional)
        query = select(Clip.id, func.count(), *counts).join(Annotation).where(self._own).group_by(Clip.id)
        schema = pl.Schema(dict.fromkeys(("clip_id", "answers", *optional), pl.Int64))
        return select_frame(self._session, [query], schema)

    def _rounds(self) -> dict[str, str]:
        """Rounds are often named after people, so they are numbered, by when they began."""
        times = (func.coalesce(func.min(time), 0) for time in (Annotation.answered_at, Annotation.sent_at))
        who = func.min(Annotation.annotator_id), func.max(Annotation.annotator_id)
        query = select(Annotation.round, *times, *who).join(Clip).where(self._own, Annotation.round != "")
        rows: Sequence[Any] = self._session.execute(query.group_by(Annotation.round)).all()
        if self._contents.choices.real_names:
            return {row.round: row.round for row in rows}
        # Neither the name of one person's round nor when it was imported may decide its number.
        order = sorted(
            (began, self._contents.people[one] * (one == other), sent, name)
            for name, began, sent, one, other in rows
        )
        return {row[-1]: f"round {number}" for number, row in enumerate(order, 1)}


class Truth:
    """The gold, without and with the rulings, of the clips that have any."""

    def __init__(self, contents: Contents) -> None:
        session, project, tags = contents.scope.session, contents.scope.project, contents.scope.tags
        self._names = contents.tags
        query = select(Gold.clip_id, Gold.yes, Gold.asked).where(
            name_lookup.in_project(Gold.clip_id, project)
        )
        rows = select_frame(session, [query], pl.Schema({k: _ANSWER[k] for k in ("clip_id", "yes", "asked")}))
        rows = contents.clips.select("clip_id", "clip").join(rows, "clip_id", maintain_order="left")
        self.clips = rows.select("clip_id", "clip")
        self.ruled_in: VoteArray = tags.unpack_votes(rows["yes"].to_list(), rows["asked"].to_list())
        self.unruled, self.is_ruled = self.ruled_in.copy(), np.zeros(self.ruled_in.shape, bool)
        made = select(Ruling.clip_id, Ruling.slot, Ruling.earlier).where(Ruling.slot.in_(tags.slots.tolist()))
        found = session.execute(made.where(name_lookup.in_project(Ruling.clip_id, project))).all()
        clip_ids, slots, earlier = np.array(list(map(tuple, found)), np.int64).reshape(-1, 3).T
        cells = positions(rows["clip_id"].to_numpy(), clip_ids), positions(tags.slots, slots)
        self.unruled[cells], self.is_ruled[cells] = earlier, True

    def gold(self) -> Frames:
        yield self._frame(self.unruled)

    def rulings(self) -> Frames:
        yield self._frame(np.where(self.is_ruled, self.ruled_in, np.int8(NOT_ASKED)))

    def _frame(self, votes: VoteArray) -> pl.DataFrame:
        speaks = (votes != NOT_ASKED).any(1)
        return votes_frame(self.clips["clip"].filter(speaks), None, self._names, votes[speaks])


def timed(contents: Contents, frames: Frames) -> Frames:
    """Publish one of the exports of events."""
    table = pl.concat(frames)
    tags = dict(zip(contents.scope.tags.names, contents.tags, strict=True))
    table = table.with_columns(contents.mentions.hide(table["clip"]), pl.col("tag").replace(tags))
    yield table.drop("ruling", strict=False).sort("clip", pl.exclude("clip"))
