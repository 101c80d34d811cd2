"""What is believed of a few clips just now: the newest run, and all that has come in since."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import gains
from earwitness.answers import NOT_ASKED
from earwitness.db.bulk import select_among
from earwitness.db.tables import (
    Annotation,
    Annotator,
    Consensus,
    Gold,
    Handout,
    Label,
    Project,
    Reliability,
    Reservation,
)
from earwitness.gains import Counts, Floats, Rates, Typical
from earwitness.rates import RATE_FIELDS, RATES
from earwitness.services.collecting import hints
from earwitness.services.consensus import consensus, renewal
from earwitness.services.projects import parents
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import ruled_gold


class State(NamedTuple):
    chance: Floats  # (clips, tags)
    answers: Counts  # (clips,), like the rest
    fresh: Counts  # those that the run has not seen
    held: Counts
    skips: Counts  # "can't tell"


class Beliefs:
    def __init__(self, session: Session, project: Project, run: Consensus | None) -> None:
        self.session, self.project, self.single = session, project, project.choice == "single"
        # Once all answers are deleted, no new run can take the old one's place.
        self.outlook = consensus.report_of(run).get("outlook") if project.annotation_count else None
        self.run = run if self.outlook else None
        self.tags, self._run_tags = TagSet(project.tags), consensus.tags_of(project, self.run)
        stored = np.array(self.outlook["typical"] if self.outlook else [], np.float32).tobytes()
        self.typical = Typical.of(self._run_tags.unpack_floats([stored], 3)[0], self.single)
        self._excluded = self.run.settings["exclude"] if self.run else []

    @property
    def blank_worth(self) -> float:
        """Of a clip that nobody has heard."""
        return float(gains.worth(self.typical.prevalence, self.typical.rates, np.array(0)))

    def counts(self, annotator: Annotator) -> bool:
        return not annotator.excluded and annotator.id not in self._excluded

    def rating(self, annotator_id: int) -> Reliability | None:
        return self.session.get(Reliability, (self.run.id, annotator_id)) if self.run else None

    def rates(self, stored: Sequence[bytes]) -> Rates:
        """Read annotators' stored rates. Someone who has none is taken to be typical."""
        values = self._run_tags.unpack_floats(stored, len(RATES), len(RATE_FIELDS))
        return Rates(values[..., 0, 0], values[..., 1, 0]).filled(self.typical.rates)

    def of(self, clip_ids: Sequence[int]) -> State:
        rows, connection = {clip_id: row for row, clip_id in enumerate(clip_ids)}, self.session.connection()
        chance = np.full((len(rows), len(self.tags)), np.nan)
        if self.run and self.outlook and self.outlook["weighed"]:
            query = select(Label.clip_id, Label.probabilities).where(Label.consensus_id == self.run.id)
            labels = connection.execute(query.where(Label.clip_id.in_(clip_ids))).all()
            chance[[rows[row[0]] for row in labels]] = self._run_tags.unpack_floats(
                [row[1] for row in labels]
            )
        unknown = np.isnan(chance)
        chance = np.where(unknown, self.typical.prevalence, chance)

        given = select(
            Annotation.clip_id, Annotation.annotator_id, Annotation.revision, Annotation.yes, Annotation.asked
        )
        given = given.add_columns(Annotator.excluded).join(Annotator).where(Annotation.clip_id.in_(clip_ids))
        answers = [row for row in connection.execute(given) if not (row.excluded or row[1] in self._excluded)]
        clip = np.array([rows[row[0]] for row in answers], np.intp)
        is_new = np.array([self.run is None or row[2] > self.run.revision for row in answers], bool)
        unweighed = unknown[clip] | is_new[:, None]
        news = np.flatnonzero(unweighed.any(1))
        votes = self.tags.unpack_votes(
            [answers[row].yes for row in news], [answers[row].asked for row in news]
        )
        rates = self._rates_of([answers[row][1] for row in news])
        votes = np.where(unweighed[news], parents.tree(self.project).counted(votes), np.int8(NOT_ASKED))
        chance = gains.updated(chance, clip[news], votes, rates, self.single)

        settings = self.run.settings if self.run else renewal.DEFAULTS
        if (scores := hints.scores(self.session, self.project, settings, clip_ids)) is not None:
            chance = gains.informed(chance, scores, self.typical, self.single)
        gold = select(Gold.clip_id, Gold.yes, Gold.asked).where(Gold.clip_id.in_(clip_ids))
        for clip_id, yes, asked in connection.execute(gold):
            stored = self.tags.unpack_votes([yes], [asked])
            (known,) = ruled_gold.implied(self.session, self.project, [clip_id], stored)
            rest = 0 if self.single else chance[rows[clip_id]]
            chance[rows[clip_id]] = np.where(known == NOT_ASKED, rest, known)

        held = select(Reservation.clip_id).where(Reservation.clip_id.in_(clip_ids))
        skipped = select(Handout.clip_id).where(Handout.clip_id.in_(clip_ids), Handout.outcome == "skipped")

        def count(places: ArrayLike) -> Counts:
            return np.bincount(np.asarray(places, np.intp), minlength=len(rows))

        holds, skips = (count([rows[each] for each in connection.scalars(ids)]) for ids in (held, skipped))
        return State(chance, count(clip), count(clip[is_new]), holds, skips)

    def _rates_of(self, annotator_ids: Collection[int]) -> Rates:
        stored: dict[int, bytes] = {}
        if self.run and annotator_ids:
            query = select(Reliability.annotator_id, Reliability.rates).filter_by(consensus_id=self.run.id)
            for rows in select_among(self.session, query, Reliability.annotator_id, set(annotator_ids)):
                stored.update(rows)
        return self.rates([stored.get(who, b"") for who in annotator_ids])
