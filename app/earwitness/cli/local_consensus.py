"""A consensus on one file, numbered and reported as the service would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness.answers import NOT_ASKED, Answers, VoteArray, combine
from earwitness.cli.views.annotators import ranked
from earwitness.errors import InvalidInput, NotFound, TooLarge
from earwitness.formats.export_layout import TAG_PREFIX
from earwitness.formats.reading import Reading
from earwitness.rates import RATE_FIELDS, RATES, evident, pooled, stacked
from earwitness_worker import consensus
from earwitness_worker.consensus import memory

Item = dict[str, Any]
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
        pairs, marks = combine(pairs + _numbers(answers.annotators, self._people), answers.votes, single)
        clip, annotator = np.divmod(pairs, len(self._people))
        kept = (marks != NOT_ASKED).any(1) & ~self._people.is_in(list(exclude)).to_numpy()[annotator]
        shape = len(self._clips), len(self._people)
        self._votes = consensus.Votes(clip, annotator, marks, *shape, single).rows(kept)
        gold = self._gold(golds)
        self._fitted = consensus.fit(self._votes, method, gold=gold if use_gold else None, seed=seed)
        self._labelled = (self._votes.by_clip[1] > 0).any(1) | (gold != NOT_ASKED).any(1)
        self._answered = np.bincount(self._votes.annotator, minlength=len(self._people))

    def table(self, what: str) -> pl.DataFrame:
        """Return `labels`, `probabilities` or `annotators`, with the columns of the service's export."""
        chances, labels = self._fitted.probabilities, self._fitted.labels
        if what == "annotators":
            people = pl.DataFrame(
                self.annotators(), schema_overrides={"flags": pl.List(pl.String)}, infer_schema_length=None
            )
            return people.select(
                pl.col("name").alias("annotator"),
                "annotations",
                "competence",
                pl.col("flags").list.join(" ").replace("", None),
                *(pl.col(name).struct["value"].alias(name) for name in RATES),
            )
        if what == "labels" and self._votes.single:
            chosen = pl.Series("label", self._tags).gather(labels.argmax(1))
            columns = [chosen.scatter(np.flatnonzero(~labels.any(1)), None)]
        else:
            hard = what == "labels"
            values = np.where(np.isnan(chances) & ~labels, np.nan, labels) if hard else chances.round(6)
            columns = [
                pl.Series(TAG_PREFIX + tag, cells, nan_to_null=True).cast(pl.Int8 if hard else pl.Float64)
                for tag, cells in zip(self._tags, values.T, strict=True)
            ]
        return pl.DataFrame([self._clips.alias("clip"), *columns]).filter(self._labelled)

    def tags(self) -> dict[str, Item]:
        health = consensus.health(self._votes)
        figures = {"prevalence": self._fitted.prevalence, "alpha": health.alpha}
        counts = {"yes": health.yes, "votes": health.votes, "clips": health.clips}
        return dict(zip(self._tags, _records(figures | counts), strict=True))

    def annotators(self, per_tag: bool = False) -> list[Item]:
        """As the service lists them, but ranked."""
        if per_tag and _RECORD_BYTES * len(self._people) * len(self._tags) > memory.room():
            raise TooLarge(
                f"The rates of {len(self._people):,} annotators on {len(self._tags):,} tags do not fit in "
                "memory as JSON. The files are written; leave out --json."
            )
        rates = stacked(self._fitted).round(6)
        figures = _records(
            {
                "annotations": self._answered,
                "excluded": self._answered == 0,
                "competence": self._fitted.competence,
            }
        )
        rows = zip(self._people, figures, self._fitted.flags, _rates(pooled(rates)), strict=True)
        people = [{"name": name, **own, "flags": flags, **overall} for name, own, flags, overall in rows]
        if per_tag:
            cells = iter(_rates(evident(rates).reshape(-1, *rates.shape[2:])))
            people = [{**person, "tags": {tag: next(cells) for tag in self._tags}} for person in people]
        return ranked([person for person in people if person["annotations"]])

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


def _rates(rates: NDArray[Any]) -> list[Item]:
    """Turn (rows, RATES, RATE_FIELDS) into a record per row."""
    sides = (_records(dict(zip(RATE_FIELDS, side, strict=True))) for side in rates.transpose(1, 2, 0))
    return [dict(zip(RATES, pair, strict=True)) for pair in zip(*sides, strict=True)]


def _records(columns: dict[str, NDArray[Any]]) -> list[Item]:
    return (
        pl.DataFrame(
            {
                name: values.round(6) if values.dtype.kind == "f" else values
                for name, values in columns.items()
            }
        )
        .fill_nan(None)
        .to_dicts()
    )
