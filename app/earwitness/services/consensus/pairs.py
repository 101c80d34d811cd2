"""Agreement between pairs of annotators. There may be millions, so they are worked out when asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from sqlalchemy import ColumnElement, exists, false, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.agreement import pairs as on_arrays
from earwitness.answers import NOT_ASKED, YES
from earwitness.db.bulk import select_among
from earwitness.db.tables import Annotation, Annotator, ExcludedRound, Project
from earwitness.services.consensus import exclusions, snapshots
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, parents, projects
from earwitness.services.projects.tagset import TagSet

FIRST_ANSWERS = 500  # of the annotators whose pairs are worked out first
MOST_BY_CLIP = 0.1  # with more than this share of the answers, their clips hold so many that all are read


@dataclass(frozen=True)
class Among:
    """The present votes of those who count."""

    session: Session
    project: Project
    tag: str | None = None
    min_clips: int = 1

    def counted(self) -> dict[int, int]:
        """Return how many answers each has, in the order of their ids."""
        query = select(Annotator.id, Annotator.annotation_count).order_by(Annotator.id)
        own = Annotator.project_id == self.project.id, Annotator.excluded == false()
        return {number: answers for number, answers in self.session.execute(query.where(*own)) if answers}

    def everyone(self, first: int = 0) -> Iterator[pl.DataFrame]:
        """Yield each pair once, from the annotator `first` on. Small parts come first, to fill a page."""
        answers = self.counted()
        rest, wanted = [number for number in answers if number >= first], FIRST_ANSWERS
        while rest:
            totals = np.cumsum([answers[number] for number in rest])
            size = min(int(np.searchsorted(totals, wanted)) + 1, len(rest))
            if totals[size - 1] > MOST_BY_CLIP * totals[-1]:
                break
            yield from self._of(rest[:size], rest, once=True)
            rest, wanted = rest[size:], 4 * wanted
        yield from self._found(rest, rest, once=True)

    def with_one(self, annotator: Annotator) -> pl.DataFrame:
        """They may be left out."""
        return pl.concat(self._of([annotator.id], [annotator.id, *self.counted()], once=False))

    def between(self, people: Sequence[int]) -> pl.DataFrame:
        return pl.concat(self._found(people, people, once=True))

    def with_names(self, table: pl.DataFrame) -> pl.DataFrame:
        ids = pl.concat([table["annotator"], table["other"]]).unique().to_list()
        names = name_lookup.names_of(self.session, Annotator, ids)
        return table.with_columns(pl.col("annotator", "other").replace_strict(names, return_dtype=pl.String))

    def _of(self, firsts: Sequence[int], others: Sequence[int], once: bool) -> Iterator[pl.DataFrame]:
        heard = select_among(self.session, select(Annotation.clip_id), Annotation.annotator_id, firsts)
        clips = sorted({row[0] for rows in heard for row in rows})
        return self._found(firsts, others, once, clips)

    def _found(
        self, firsts: Sequence[int], others: Sequence[int], once: bool, clips: Sequence[int] | None = None
    ) -> Iterator[pl.DataFrame]:
        tags, single = TagSet(self.project.tags), self.project.choice == "single"
        column = None if self.tag is None else tags.column(self.tag)
        order = 1 if clips is not None else -1  # the rows are found by the first column
        query = select(
            *(Annotation.clip_id, Annotation.annotator_id)[::order], Annotation.yes, Annotation.asked
        )
        if exclusions.rounds(self.session, self.project):
            query = query.where(~_in_excluded_round())
        ids, answer, _ = snapshots.read_answers(self.session, query, others if clips is None else clips, tags)
        ids, answer = ids[:, ::order], parents.tree(self.project).counted(answer)
        kept = (answer == YES if single else answer != NOT_ASKED).any(1) & np.isin(ids[:, 1], others)
        if column is not None:
            answer, single = answer[:, [column]], False
        clip, annotator = ids[kept].T
        for table in on_arrays.pairs(clip, annotator, answer[kept], single, np.array(firsts), once=once):
            yield table.filter(pl.col("clips") >= self.min_clips)


def _in_excluded_round() -> ColumnElement[bool]:
    return exists().where(
        ExcludedRound.annotator_id == Annotation.annotator_id, ExcludedRound.round == Annotation.round
    )


def listing(among: Among, annotator: str | None, page: Page) -> replies.Pairs:
    snapshots.require_votes(among.project)
    first, second = page.position(2) or (0, 0)
    later = (pl.col("annotator") > first) | ((pl.col("annotator") == first) & (pl.col("other") > second))
    tables = among.everyone(first)
    if annotator is not None:
        tables = iter([among.with_one(projects.named(among.session, among.project, Annotator, annotator))])
    found = on_arrays.SCHEMA.to_frame()
    for table in tables:
        found = pl.concat([found, table.filter(later)])
        if len(found) > page.limit:
            break
    cursor = "{}.{}".format(*found.row(page.limit - 1)) if len(found) > page.limit else None
    return {"items": on_arrays.described(among.with_names(found.head(page.limit))), "next": cursor}
