"""What `earwitness aggregate` can publish: the agreement's tables, and the report."""

import secrets
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import cast

import numpy as np
import polars as pl

from earwitness import replies
from earwitness.agreement import pairs, summary
from earwitness.agreement.coefficients import Array
from earwitness.agreement.crowd import in_parts
from earwitness.choices import Method
from earwitness.cli.local_consensus import Aggregation
from earwitness.mentions import Mentions
from earwitness.report import people, rendering
from earwitness.report.certainty import certainty
from earwitness.report.facts import Comparison, Facts, Run
from earwitness_worker.consensus import NOT_ASKED, compare_methods
from earwitness_worker.tasks import agreement


class ReportedAggregation(Aggregation):
    @property
    def names(self) -> list[str]:
        return self._people.to_list()

    def tables(self, what: str) -> Iterator[pl.DataFrame]:
        if what == "pairs":
            for table in self._pairs(np.flatnonzero(self._answered)):
                yield table.with_columns(
                    self._people[table[side]].alias(side) for side in ("annotator", "other")
                )
        elif what in ("agreement", "confusions"):
            yield (summary.table if what == "agreement" else summary.confusion_table)(self.agreement())
        else:
            yield self.table(what)

    def comparison(self) -> Comparison:
        return Comparison.of(compare_methods(self._votes, self._marks, seed=self._seed))

    def facts(self, comparison: Comparison | None = None) -> Facts:
        counts: replies.Counts = {
            "clips": len(self._clips),
            "annotators": int(np.count_nonzero(self._answered)),
            "annotations": int(self._answered.sum()),
        }
        run = Run(
            cast(Method, self._fitted.method),
            self._use_gold,
            self._seed,
            version=version("earwitness"),
            gold_clips=int((self._marks != NOT_ASKED).any(1).sum()),
            tree=bool(self._votes.tree),
            convergence=self.convergence,
            timed=self.timed is not None,
            left_out=len(set(self._exclude)),
        )
        return Facts(
            self._votes.single,
            counts,
            self.agreement(),
            run,
            self.tags(),
            events_on_gold=self.timed.gold if self.timed else None,
            comparison=comparison or (Comparison.of(self.gold_check) if self.gold_check else None),
        )

    def report(self, pseudonyms: Mapping[str, str] | None, comparison: Comparison | None) -> bytes:
        """It has no title, because a file is often named after an annotator."""
        names = {who: pseudonyms[name] if pseudonyms else name for who, name in enumerate(self.names)}
        answers = {who: count for who, count in enumerate(self._answered.tolist()) if count}
        rated, busiest = {each["name"]: each for each in self.annotators()}, people.busiest(answers, names)
        crowd = people.People(
            len(answers),
            [people.shown(names[who], answers[who], rated[self._people[who]]) for who in busiest],
            people.closest_pairs(pl.concat(self._pairs(np.array(busiest[: people.MOST_PAIRED]))), names),
            [each["competence"] for each in rated.values()],
            people.count_flags(self._fitted.flags),
        )
        yes, chances = self._fitted.labels, self._fitted.probabilities
        parts = ((yes[part], chances[part].round(6)) for part in in_parts(yes))
        sure = certainty(parts, len(self._tags), self._votes.single)
        mentions = Mentions(pseudonyms or [], self._tags, secrets.token_bytes(16))
        return rendering.render(self.facts(comparison), crowd, sure, None, mentions, pseudonyms is None)

    def _pairs(self, among: Array) -> Iterator[pl.DataFrame]:
        votes = agreement.given(self._votes, self._line)
        votes = votes.rows(np.isin(votes.annotator, among) & (votes.answer.max(1) != NOT_ASKED))
        return pairs.pairs(votes.clip, votes.annotator, votes.answer, votes.single, among)
