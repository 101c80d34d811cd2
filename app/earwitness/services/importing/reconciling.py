"""Fit a file to what has happened in its project: renames, deleted annotators and later corrections."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from sqlalchemy.orm import Session

from earwitness.answers import UNTICKED, YES, Answers
from earwitness.db.tables import Document, Project
from earwitness.formats.one_file import Reading
from earwitness.services.audio import clip_renaming, extensions, short_names
from earwitness.services.importing import two_names
from earwitness.services.projects import aliases
from earwitness.services.votes import corrections, erasures, ingest


@dataclass
class Reconciler:
    """`reading` becomes what is to be stored, and its report's remarks say how that differs from the file."""

    session: Session
    project: Project
    reading: Reading
    deleted: list[str] = field(default_factory=list)  # the annotators who were left out
    # Fitting only reads. It leaves these to `change_project`.
    returning: list[str] = field(default_factory=list)  # deleted annotators
    moves: dict[str, str] = field(default_factory=dict)  # new names for stored clips

    def rename_tags(self) -> None:
        report = self.reading.report
        current = aliases.find(self.session, self.project, "tag", report["tags"])
        if not current:
            return
        answers, gold = (
            part and _folded(part, current) for part in (self.reading.answers, self.reading.gold)
        )
        self.reading = replace(self.reading, answers=answers, gold=gold)
        report["tags"] = list(dict.fromkeys(current.get(tag, tag) for tag in report["tags"]))
        for old, new in current.items():
            self._remark(f"The tag {old!r} was renamed or merged, so votes on it go to {new!r}.")

    def leave_out_deleted(self, include: bool) -> Document:
        answers = self.reading.answers
        if answers is None or answers.annotators is None:
            return {"annotators": 0, "answers": 0}
        deleted = erasures.among(self.session, self.project, answers.annotators.unique())
        if not deleted or include:
            self.returning = deleted
            return {"annotators": 0, "answers": 0}
        self.deleted, theirs = deleted, answers.annotators.is_in(deleted).to_numpy()
        self.reading = replace(self.reading, answers=answers.take(~theirs))
        self._remark(
            f"Annotators who were deleted from the project: {len(deleted):,}. Their {theirs.sum():,} answers "
            "are left out. Set `include_deleted` to bring them back."
        )
        return {"annotators": len(deleted), "answers": int(theirs.sum())}

    def rename_members(self) -> None:
        answers, gold = self.reading.answers, self.reading.gold
        if answers and answers.annotators is not None:
            people = answers.annotators
            if current := aliases.changes(self.session, self.project, "annotator", people.unique().to_list()):
                self.reading = replace(
                    self.reading, answers=replace(answers, annotators=people.replace(current))
                )
                self._remark(f"Annotators whose answers go to the name that they have now: {len(current):,}.")
        if current := short_names.changes(self.session, self.project, self._clip_names().to_list()):
            self._rename_clips(current)
            old, new = min(current.items())
            self._remark(f"Clips that go to another name, as {old!r} does to {new!r}: {len(current):,}.")
        self.reading = replace(
            self.reading,
            answers=self._settled(answers, self.reading.answers),
            gold=self._settled(gold, self.reading.gold),
        )
        renamed = self.reading.answers
        adds_up = (self.reading.report["layout"], self.project.choice) == ("long", "multiple")
        if renamed and renamed is not answers and adds_up:
            self.reading = replace(self.reading, answers=_with_all_ticks(renamed))

    def join_extensions(self) -> int:
        if self.project.clip_count == 0:
            return 0
        self.moves, redirects = extensions.twins(self.session, self.project, self._clip_names())
        if joined := len(self.moves | redirects):
            self._rename_clips(redirects)
            self._remark(
                f"Clips that were named both with and without an extension, and are one: {joined:,}."
            )
        return joined

    def change_project(self) -> None:
        erasures.lift(self.session, self.project, self.returning)
        if self.moves:
            clip_renaming.move(self.session, self.project, self.moves)

    def yield_to_later(self, job_id: int, max_votes: int) -> int:
        later, reading = corrections.Later(self.session, self.project, job_id), self.reading
        answers, gold = (
            part and later.answers(ingest.aligned(part, self.project, max_votes))
            for part in (reading.answers, reading.gold)
        )
        clips = None if reading.clips is None else later.clips(reading.clips)
        self.reading = replace(reading, answers=answers, gold=gold, clips=clips)
        if later.count:
            self._remark(f"Rows that give way to changes made after this file was sent: {later.count:,}.")
        return later.count

    def _settled(self, sent: Answers | None, renamed: Answers | None) -> Answers | None:
        if not sent or not renamed or renamed is sent:
            return renamed
        renamed, count = two_names.settled(self.session, self.project, sent, renamed)
        if count:
            what = "Gold labels" if sent.annotators is None else "Answers"
            self._remark(
                f"{what} that differ under two merged names, and stay as they are stored: {count:,}."
            )
        return renamed

    def _clip_names(self) -> pl.Series:
        reading = self.reading
        columns = [part.clips for part in (reading.answers, reading.gold) if part]
        columns += [] if reading.clips is None else [reading.clips["name"]]
        return pl.concat([pl.Series(dtype=pl.String), *columns]).unique()

    def _rename_clips(self, current: Mapping[str, str]) -> None:
        reading = self.reading
        answers, gold = (
            part and replace(part, clips=part.clips.replace(current))
            for part in (reading.answers, reading.gold)
        )
        clips = None if reading.clips is None else reading.clips.with_columns(pl.col("name").replace(current))
        self.reading = replace(reading, answers=answers, gold=gold, clips=clips)

    def _remark(self, text: str) -> None:
        self.reading.report["remarks"].append(text)


def _with_all_ticks(answers: Answers) -> Answers:
    """In a long table a row adds a tick, also where it names its annotator or clip in another way."""
    pairs = pl.DataFrame([answers.clips, answers.annotators]).select(pl.struct(pl.all()).rank("dense"))
    pair = pairs.to_series().to_numpy().astype(np.intp) - 1
    ticked = np.zeros(answers.votes.shape, bool)
    row, column = np.nonzero(answers.votes == YES)
    ticked[pair[row], column] = True
    return replace(
        answers, votes=np.where(ticked[pair] & (answers.votes == UNTICKED), np.int8(YES), answers.votes)
    )


def _folded(answers: Answers, current: Mapping[str, str]) -> Answers:
    """Give a tag's names one column. A mark under any of them counts, and a yes before a no."""
    names = np.array([current.get(tag, tag) for tag in answers.tags])
    tags, lowest = list(dict.fromkeys(names.tolist())), np.int8(-128)
    marks = np.where(answers.votes == answers.other_tags, lowest, answers.votes)
    votes = np.empty((len(answers), len(tags)), np.int8)
    for column, tag in enumerate(tags):
        votes[:, column] = marks[:, names == tag].max(axis=1)
    votes[votes == lowest] = answers.other_tags
    events = None if answers.events is None else answers.events.with_columns(pl.col("tag").replace(current))
    return replace(answers, tags=tags, votes=votes, events=events)
