"""After a merge a file may hold one person's answer on one clip under two names.

Where those contradict each other, the merge has settled it, and the order of the rows must not unsettle it.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from sqlalchemy import literal, null, select
from sqlalchemy.orm import Session

from earwitness import timed_marks
from earwitness.answers import NO, NOT_ASKED, YES, Answers, combine
from earwitness.db.bulk import among, select_frame
from earwitness.db.tables import Annotation, Annotator, Clip, Gold, Project
from earwitness.services.projects.tagset import TagSet

_KEY = ["clip", "annotator"]
_STORED = pl.Schema(
    {"clip": str, "annotator": str, "time": float, "yes": bytes, "asked": bytes, "is_timed": bool}
)


def settled(session: Session, project: Project, sent: Answers, answers: Answers) -> tuple[Answers, int]:
    """`answers` is `sent` under the current names. Also returns how many contradictions stay as stored.

    The stored vote stands, unless the file has a later `answered_at`. Then the latest does.
    """
    rows = _keys(answers).with_columns(name=_keys(sent).to_struct()).with_row_index()
    rows = rows.with_columns(
        time=pl.lit(None, pl.Float64) if answers.timing is None else answers.timing["answered_at"]
    )
    rows = rows.filter(pl.struct(_KEY).is_duplicated())
    rows = rows.filter(pl.col("name").n_unique().over(_KEY) > 1)
    if rows.is_empty():
        return answers, 0
    single, tags = project.choice == "single", TagSet(project.tags)
    rows = rows.with_columns(group=pl.struct(_KEY).rank("dense") - 1, name=pl.col("name").rank("dense") - 1)
    index, group, name = (rows[each].to_numpy().astype(np.int64) for each in ("index", "group", "name"))
    groups = rows.group_by("group", *_KEY).agg(latest=pl.max("time"), is_dated=pl.col("time").n_unique() > 1)
    groups = groups.join(_stored(session, project, groups, answers.annotators is None), _KEY, "left").sort(
        "group"
    )
    stored = tags.unpack_votes(*(groups[part].fill_null(b"").to_list() for part in ("yes", "asked")))
    stored = stored[:, [tags.column(tag) for tag in answers.tags]]

    names = rows.group_by("name").agg(pl.first("group"), pl.max("time"), pl.max("index")).sort("name")
    given, ticks, noes = (
        combine(name, answers.votes[index], single)[1],
        *np.zeros((2, *stored.shape), np.int32),
    )
    np.add.at(ticks, names["group"].to_numpy(), given == YES)
    np.add.at(noes, names["group"].to_numpy(), given != YES if single else given == NO)
    disputed, in_time = (ticks > 0) & (noes > 0), names.sort("time", "index")
    latest = combine(in_time["group"].to_numpy(), given[in_time["name"].to_numpy()], single)[1]
    stands = groups.select(
        pl.col("yes").is_not_null() & ~(pl.col("latest") > pl.col("time")).fill_null(False)
    )
    kept = stands.to_numpy() & (stored != NOT_ASKED)
    if single:  # a choice that neither name made was sent in a request, and is contradicted as usual
        kept = np.broadcast_to((kept & (ticks > 0) & (stored == YES)).any(axis=1, keepdims=True), kept.shape)
    final = np.where(kept, stored, latest)
    decided = disputed & (kept | groups["is_dated"].to_numpy()[:, None])

    votes = answers.votes.copy()
    votes[index] = np.where(decided[group], final[group], votes[index])
    timing, events = answers.timing, answers.events
    if timing is not None:
        is_older = pl.col("time") < pl.max("time").over("group")
        silent = rows.filter(pl.Series(stands.to_numpy()[group, 0]) | is_older)["index"]
        timing = timing.select(pl.when(~pl.int_range(pl.len()).is_in(silent.implode())).then(pl.all()))
    if events is not None:
        redrawn = kept & (ticks + noes > 1) & groups["is_timed"].fill_null(False).to_numpy()[:, None]
        row, column = np.nonzero((redrawn | (decided & (final != YES)))[group])
        cells = pl.DataFrame({"answer": index[row], "tag": pl.Series(answers.tags).gather(column)})
        marks = timed_marks.drawn(events).join(cells, cells.columns, "anti", maintain_order="left")
        blank = events.select("answer").unique().join(marks, "answer", "anti")
        events = pl.concat([marks, blank], how="diagonal")
    count = (disputed & kept).any(axis=1).sum()
    return replace(answers, votes=votes, timing=timing, events=events), int(count)


def _keys(answers: Answers) -> pl.DataFrame:
    who = pl.lit("") if answers.annotators is None else answers.annotators
    return pl.DataFrame({"clip": answers.clips}).with_columns(annotator=who)


def _stored(session: Session, project: Project, keys: pl.DataFrame, is_gold: bool) -> pl.DataFrame:
    table = Gold if is_gold else Annotation
    who = (literal(""), null()) if is_gold else (Annotator.name, Annotation.answered_at)
    query = (
        select(Clip.name, *who, table.yes, table.asked, table.marks.is_not(None))
        .select_from(Clip)
        .join(table)
    )
    query = (
        query.where(Clip.project_id == project.id)
        if is_gold
        else query.where(Clip.project_id == project.id).join(Annotator)
    )
    return select_frame(session, map(query.where, among(session, Clip.name, keys["clip"].unique())), _STORED)
