"""The annotators as a report shows them. Nothing follows the order of their real names."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from earwitness import replies
from earwitness.agreement import pairs

MOST_LISTED, MOST_PAIRED, MOST_PAIRS = 200, 30, 45


@dataclass(frozen=True)
class People:
    total: int
    listed: Sequence[Mapping[str, Any]]  # the busiest, with what `shown` keeps
    pairs: Sequence[replies.Pair]
    competence: Sequence[float | None] = ()  # everyone's
    flags: Mapping[str, int] = field(default_factory=dict)

    @property
    def spread(self) -> list[int]:
        """How many have each tenth of competence. The first has those below zero too."""
        known = np.array(self.competence, float)
        return list(np.histogram(known[~np.isnan(known)].clip(0, 1), 10, (0, 1))[0].tolist())


def busiest(answers: Mapping[int, int], names: Mapping[int, str]) -> list[int]:
    return sorted(answers, key=lambda who: (-answers[who], names[who]))[:MOST_LISTED]


def shown(name: str, answers: int, person: Mapping[str, Any]) -> dict[str, Any]:
    """Keep figures only. The rest has others' names, or those of rounds, or dates."""
    kept = "competence", "hit_rate", "false_alarm_rate", "flags", "gold", "events"
    return {"name": name, "answers": answers, **{key: person.get(key) for key in kept}}


def count_flags(flags: Iterable[Iterable[str]]) -> dict[str, int]:
    return dict(sorted(Counter(flag for own in flags for flag in own).items()))


def closest_pairs(table: pl.DataFrame, names: Mapping[int, str]) -> list[replies.Pair]:
    one, other = (
        pl.col(side).replace_strict(names, return_dtype=pl.String) for side in ("annotator", "other")
    )
    table = table.with_columns(annotator=pl.min_horizontal(one, other), other=pl.max_horizontal(one, other))
    return pairs.described(pairs.closest(table.sort("annotator", "other")).head(MOST_PAIRS))
