"""The later request wins. An import is stored long after it was sent, so changes made meanwhile are noted."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.orm import Session

from earwitness.answers import NOT_ASKED, Answers
from earwitness.db.bulk import insert_rows
from earwitness.db.tables import Annotator, Correction, Job, Project
from earwitness.services.audio import extensions
from earwitness.services.projects import aliases, name_lookup
from earwitness.services.projects.tagset import TagSet

Part = Literal["answer", "gold", "split", "group", "clip"]
_LAST_IMPORT = select(func.max(Job.id)).where(
    Job.project_id == bindparam("project"), Job.status.in_(("queued", "running")), Job.kind == "import"
)
_COLUMNS = ("project_id", "last_import", "part", "clip", "annotator_id", "tags")


def note(
    session: Session, project: Project, part: Part, clips: Iterable[str], annotator_id: int | None = None
) -> None:
    """Note that this part of these clips was set or deleted as a whole."""
    if last := session.scalar(_LAST_IMPORT, {"project": project.id}):
        rows = ((project.id, last, part, clip, annotator_id, None) for clip in clips)
        insert_rows(session, Correction, _COLUMNS, rows)


def note_answers(session: Session, project: Project, answers: Answers) -> None:
    """Take stored answers or gold, with a column for each of the project's tags."""
    if not (last := session.scalar(_LAST_IMPORT, {"project": project.id})):
        return
    part, who = "gold", [None] * len(answers)
    if answers.annotators is not None:
        ids = name_lookup.find(session, project, Annotator, answers.annotators.unique())
        part, who = "answer", answers.annotators.replace_strict(ids).to_list()
    single = project.choice == "single"
    masks = [None] * len(answers) if single else TagSet(project.tags).pack(answers.votes != NOT_ASKED)
    rows = ((project.id, last, part, *row) for row in zip(answers.clips, who, masks, strict=True))
    insert_rows(session, Correction, _COLUMNS, rows)


def clear(session: Session, project: Project, job_id: int) -> None:
    """Imports end in order, so what only this one and earlier ones needed can go."""
    session.execute(
        delete(Correction).where(Correction.project_id == project.id, Correction.last_import <= job_id)
    )


class Later:
    """What has been changed since one import was sent. `count` is how many of its rows have given way."""

    def __init__(self, session: Session, project: Project, job_id: int) -> None:
        query = (
            select(Correction.part, Correction.clip, Annotator.name, Correction.tags)
            .outerjoin(Annotator)
            .where(Correction.project_id == project.id, Correction.last_import >= job_id)
        )
        schema = pl.Schema({"part": pl.String, "clip": pl.String, "annotator": pl.String, "tags": pl.Binary})
        notes = pl.DataFrame(list(map(tuple, session.execute(query))), schema, orient="row")
        self._notes = notes.with_columns(clip=aliases.applied(session, project, "clip", notes["clip"]))
        self._tags, self.count = TagSet(project.tags), 0

    def touches(self, clips: pl.Series) -> pl.Series:
        """Mark the clips on which something has been changed since."""
        if self._notes.is_empty():
            return pl.repeat(False, len(clips), eager=True)
        deleted = self._notes.filter(part="clip")["clip"]
        touched = clips.is_in(self._notes["clip"].implode())
        return touched | extensions.removed(clips).is_in(deleted.implode()) if len(deleted) else touched

    def answers(self, answers: Answers) -> Answers:
        """Leave out the votes that were set since. `answers` has a column for each of the project's tags."""
        if self._notes.is_empty():
            return answers
        part, names = "gold", {"clip": answers.clips}
        if answers.annotators is not None:
            part, names["annotator"] = "answer", answers.annotators
        rows = pl.DataFrame(names).with_row_index()
        bare = rows.with_columns(clip=extensions.removed(answers.clips))  # the file may add the extension
        hits = pl.concat(
            each.join(self._notes.filter(part=which), on=key).select("index", "tags")
            for each, which, key in (
                (rows, part, list(names)),
                (rows, "clip", ["clip"]),
                (bare, "clip", ["clip"]),
            )
        )
        index, whole = hits["index"].to_numpy(), hits["tags"].is_null().to_numpy()
        hit, column = np.nonzero(self._tags.unpack(hits["tags"].fill_null(b"").to_list()) | whole[:, None])
        votes, kept = answers.votes.copy(), np.ones(len(answers), bool)
        votes[index[hit], column] = NOT_ASKED
        kept[index] = (votes[index] != NOT_ASKED).any(axis=1)
        self.count += hits["index"].n_unique()
        if answers.timing is not None:
            is_untouched = ~pl.int_range(pl.len()).is_in(hits["index"].implode())
            answers = replace(answers, timing=answers.timing.select(pl.when(is_untouched).then(pl.all())))
        return replace(answers, votes=votes).take(kept)

    def clips(self, table: pl.DataFrame) -> pl.DataFrame:
        """Leave out the deleted clips, and blank the splits and groups that were set since."""

        def was_set(part: Part) -> pl.Expr:
            return pl.col("name").is_in(self._notes.filter(part=part)["clip"].implode())

        split, group = (was_set(part) & pl.col(part).is_not_null() for part in ("split", "group"))
        self.count += len(table.filter(was_set("clip") | split | group))
        return table.filter(~was_set("clip")).with_columns(
            pl.when(~split).then("split"), pl.when(~group).then("group")
        )
