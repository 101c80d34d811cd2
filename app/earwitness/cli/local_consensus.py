"""A consensus on one file, numbered and reported as the service would."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import cast

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from earwitness import conduct, replies, run_reports, segments, timed_marks, timing
from earwitness.agreement import summary
from earwitness.answers import NOT_ASKED, Answers, VoteArray, combine
from earwitness.cli.local_marks import Numbered, timeline_of
from earwitness.cli.views.annotators import ranked
from earwitness.errors import InvalidInput, NotFound, TooLarge
from earwitness.formats.exports.events import event_table
from earwitness.formats.one_file import Reading
from earwitness.rates import RATES, in_parts, stacked
from earwitness.tag_tree import Tree
from earwitness.timeline import GOLD
from earwitness_worker import consensus
from earwitness_worker.consensus import memory
from earwitness_worker.tasks import agreement, gold_check
from earwitness_worker.tasks import conduct as records
from earwitness_worker.timelines.derived_votes import derived_gold, with_derived
from earwitness_worker.timelines.fitting import fit_timed
from earwitness_worker.timelines.tree_marks import lifted

_RECORD_BYTES = 1_200  # at least, for an annotator's rates on one tag as dictionaries and then as text


class Aggregation:
    def __init__(
        self,
        reading: Reading,
        more_gold: Answers | None,
        single: bool,
        exclude: Sequence[str],
        method: str,
        use_gold: bool,
        seed: int,
    ) -> None:
        answers, self._tags = reading.answers, reading.report["tags"]
        if answers is None or answers.annotators is None:
            raise InvalidInput("The file holds no annotators' votes, so there is nothing to aggregate.")
        golds = [gold for gold in (reading.gold, more_gold) if gold]
        described = [] if reading.clips is None else [reading.clips["name"]]
        self._clips = pl.concat([answers.clips, *(gold.clips for gold in golds), *described]).unique().sort()
        self._people = answers.annotators.unique().sort()
        for name in sorted(set(exclude).difference(self._people)):
            raise NotFound(f"There is no annotator {name!r} in the file. Check --exclude.")

        pairs = _numbers(answers.clips, self._clips) * len(self._people)
        pairs += _numbers(answers.annotators, self._people)
        given = (
            answers.timing
            if answers.timing is not None
            else pl.DataFrame(schema=timing.GIVEN).clear(len(pairs))
        )
        given, (pairs, marks) = timing.latest(pairs, given), combine(pairs, answers.votes, single)
        clip, annotator = np.divmod(pairs, len(self._people))
        kept = (marks != NOT_ASKED).any(1) & ~self._people.is_in(list(exclude)).to_numpy()[annotator]
        shape = len(self._clips), len(self._people)
        times = timing.as_arrays(given.filter(kept))
        self._votes = consensus.Votes(clip[kept], annotator[kept], marks[kept], *shape, single, times.time)
        gold = self._gold(golds)
        self._answered = np.bincount(self._votes.annotator, minlength=len(self._people))
        parts = [
            Numbered(
                answers, _numbers(answers.clips, self._clips), _numbers(answers.annotators, self._people)
            )
        ]
        parts += [
            Numbered(part, _numbers(part.clips, self._clips), np.full(len(part), GOLD)) for part in golds
        ]
        if line := timeline_of(self._clips, self._tags, parts, self._votes, gold):
            derived = with_derived(line, self._votes)
            self._votes, line, times = derived.votes, derived.line, derived.times(times)
            gold = derived_gold(line, gold, single, rulings=False)
        tree = Tree.of(self._tags, reading.report["parents"])
        self._votes, gold = self._votes.under(tree), tree.implied(gold)
        line = line and lifted(line, self._votes, gold)
        used, self.timed = gold if use_gold else None, None
        self._fitted = consensus.fit(self._votes, method, gold=used, seed=seed)
        if line:
            self._fitted, self.timed = fit_timed(
                self._fitted, self._votes, line, used, np.ones(gold.shape, bool)
            )
        self._line, self._marks = line, gold
        self._exclude, self._use_gold, self._seed = exclude, use_gold, seed
        self.convergence = run_reports.convergence(self._fitted)
        self.gold_check = (
            gold_check.check(self._votes, gold, seed) if method == "hierarchical" and not line else None
        )
        numbers = np.arange(len(self._people)), np.arange(len(self._tags))
        self._records = records.records(self._votes, self._fitted, gold, times, *numbers)
        records.add_pace(self._records, self._votes, times.seconds, np.full(len(self._clips), np.nan))
        for who, rating in (self.timed.annotators if self.timed else {}).items():
            self._records[who]["events"] = rating
        self._labelled = ~np.isnan(self._fitted.probabilities).all(1) | (gold != NOT_ASKED).any(1)

    def table(self, what: str) -> pl.DataFrame:
        """Return `labels`, `probabilities`, `annotators`, `rounds` or `events`, as the service does."""
        if what == "events":
            return self._events()
        if what == "rounds":
            people = self.annotators()
            return run_reports.rounds([person["name"] for person in people], people)
        if what == "annotators":
            people = self.annotators()
            return run_reports.annotators(
                [person["name"] for person in people],
                [person["annotations"] for person in people],
                [person["competence"] for person in people],
                [" ".join(person["flags"]) for person in people],
                np.array([[person[rate]["value"] for rate in RATES] for person in people], float),
                people,
                timed=self.timed is not None,
            )
        chances, labels = self._fitted.probabilities, self._fitted.labels
        if what == "labels":
            table = run_reports.labels(self._clips, self._tags, labels, chances, self._votes.single)
        else:
            table = run_reports.per_tag(self._clips, self._tags, chances.round(6).astype(float))
        return table.filter(self._labelled)

    def _events(self) -> pl.DataFrame:
        assert self.timed
        names = pl.Series([segments.split(name)[0] for name in self._clips])
        found = self.timed.candidates.filter(pl.col("probability") >= 0.5)
        found = found.with_columns(
            pl.col("probability").round(6),
            clip=names[found["clip"]],
            tag=pl.Series(self._tags)[found["column"]],
        )
        return event_table(found["clip", *timed_marks.MARK, "probability"], names[self.timed.clips])

    def tags(self) -> dict[str, replies.TagCounts]:
        health = consensus.health(self._votes)
        alpha = self.timed.alpha(health.alpha) if self.timed else health.alpha
        figures = {"prevalence": self._fitted.prevalence.round(6), "alpha": alpha.round(6)}
        table = pl.DataFrame(figures | {"yes": health.yes, "votes": health.votes, "clips": health.clips})
        if self.timed:
            table = table.with_columns(events=pl.Series(self.timed.tags))
        rows = zip(self._tags, table.fill_nan(None).to_dicts(), self._agreement["tags"], strict=True)
        return {
            tag: cast(replies.TagCounts, row | {"agreement": summary.named(own)}) for tag, row, own in rows
        }

    def agreement(self) -> replies.CrowdAgreement:
        return summary.describe(
            self._agreement, dict(enumerate(self._tags)), self.timed.tags if self.timed else []
        )

    @cached_property
    def _agreement(self) -> summary.Summary:
        return agreement.of(self._votes, self._fitted, self._line)

    def annotators(self, per_tag: bool = False) -> list[replies.Annotator]:
        """As the service lists them, but ranked."""
        if per_tag and _RECORD_BYTES * len(self._people) * len(self._tags) > memory.room():
            raise TooLarge(
                f"The rates of {len(self._people):,} annotators on {len(self._tags):,} tags do not fit in "
                "memory as JSON. The files are written; leave out --json."
            )
        answered, competence = self._answered.tolist(), self._fitted.competence.round(6).tolist()
        figures = chain.from_iterable(
            run_reports.rates_of(self._tags, stacked(self._fitted, people=part).round(6), per_tag)
            for part in in_parts(np.arange(len(answered)), len(self._tags))
        )
        rows = zip(
            self._people, answered, competence, self._fitted.flags, self._records, figures, strict=True
        )
        names = dict(enumerate(self._people))
        people = [
            {
                "name": name,
                "annotations": count,
                "excluded": False,
                "competence": skill,
                "flags": flags,
                **conduct.describe(record, self._tags, names),
                **rates,
            }
            for name, count, skill, flags, record, rates in rows
            if count
        ]
        return ranked(orjson.loads(orjson.dumps(people)))  # as a client reads them: NaN is None

    def _gold(self, golds: list[Answers]) -> VoteArray:
        """A gold file lies over any gold among the votes."""
        gold = np.full((len(self._clips), len(self._tags)), NOT_ASKED, np.int8)
        if golds:
            parts = [np.full((len(part), len(self._tags)), part.other_tags, np.int8) for part in golds]
            for marks, part in zip(parts, golds, strict=True):
                marks[:, [self._tags.index(tag) for tag in part.tags]] = part.votes
            clips = _numbers(pl.concat([part.clips for part in golds]), self._clips)
            clips, marks = combine(clips, np.concatenate(parts), self._votes.single)
            gold[clips] = marks
        return gold


def _numbers(names: pl.Series, distinct: pl.Series) -> NDArray[np.int64]:
    return names.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
