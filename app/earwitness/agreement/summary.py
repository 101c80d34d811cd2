"""The crowd's agreement as a run keeps it, as a reply, and as tables."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from earwitness import replies
from earwitness.agreement import crowd
from earwitness.agreement.coefficients import COEFFICIENTS, FIELDS, Array
from earwitness.agreement.confusions import confusions
from earwitness.answers import NO, YES

Row = Sequence[Any]  # of FIELDS
NEVER_ASKED: Row = [0, 0, *[None] * (len(FIELDS) - 2)]
NOBODY = "No clip has two votes."
ALL_ALIKE = "All votes are the same, so chance alone explains them, and alpha and kappa are undefined."
NO_INTERVAL = (
    "A figure that does not vary from clip to clip has no interval, as with one clip, full agreement, or "
    "someone who never ticks."
)


class Summary(TypedDict):
    """It names nothing. A tag is known by its column."""

    overall: Row
    tags: list[Row]
    confusions: list[list[float]]


def summarise(clip: Array, answer: Array, yes: Array, asked: Array, single: bool, labels: Array) -> Summary:
    """`yes` and `asked` count the votes on each clip and tag."""
    figures = np.vstack([crowd.overall(yes, asked, single), crowd.by_tag(yes, asked)])
    overall, *tags = np.where(np.isnan(figures), np.array(None), figures).tolist()
    return {
        "overall": overall,
        "tags": tags,
        "confusions": confusions(clip, answer, yes, asked, labels, single),
    }


def from_votes(clip: Array, answer: Array, single: bool) -> Summary:
    """With no consensus, the majority says what was taken for what. A tie says nothing."""
    yes, asked = (
        np.column_stack([np.bincount(clip, votes >= least).astype(np.int32) for votes in answer.T])
        for least in (YES, NO)
    )
    labels = 2 * yes > asked
    if single:
        labels = yes == yes.max(1, keepdims=True)
        labels &= labels.sum(1, keepdims=True) == 1
    return summarise(clip, answer, yes, asked, single, labels)


def named(row: Row) -> replies.Coefficients:
    items, clips, *figures = row
    found = {
        name: dict(zip(("value", "low", "high"), figures[3 * at : 3 * at + 3], strict=True))
        for at, name in enumerate(COEFFICIENTS)
    }
    note = None
    if not items:
        note = NOBODY
    elif found["alpha"]["value"] is None:
        note = ALL_ALIKE
    elif None in figures:
        note = NO_INTERVAL
    return cast(replies.Coefficients, {"items": int(items), "clips": int(clips), **found, "note": note})


def describe(
    summary: Summary, tags: Mapping[int, str], events: Sequence[replies.TagEvents] = ()
) -> replies.CrowdAgreement:
    """`tags` are those that remain, by column. Some may have been added since."""
    rows = dict(enumerate(summary["tags"]))
    by_tag = {
        name: cast(replies.TagAgreement, named(rows.get(column, NEVER_ASKED)))
        for column, name in tags.items()
    }
    for column in tags.keys() & range(len(events)):
        by_tag[tags[column]]["events"] = events[column]
    return {
        "overall": named(summary["overall"]),
        "tags": by_tag,
        "confusions": [
            {
                "tag": tags[int(tag)],
                "taken_for": tags[int(other)],
                "count": int(count),
                "of": int(of),
                "share": round(count / of, 6),
                "expected": expected,
            }
            for tag, other, count, of, expected in summary["confusions"]
            if tag in tags and other in tags
        ],
    }


def table(found: replies.CrowdAgreement) -> pl.DataFrame:
    """The first row, which has no tag, is the overall agreement."""
    rows = [
        [
            tag,
            own["items"],
            own["clips"],
            *(x for name in COEFFICIENTS for x in own[name].values()),
            own["note"],
        ]
        for tag, own in cast(dict[str | None, Any], {None: found["overall"], **found["tags"]}).items()
    ]
    kinds = dict.fromkeys(FIELDS, pl.Float64) | dict.fromkeys(FIELDS[:2], pl.Int64)
    return pl.DataFrame(rows, {"tag": pl.String, **kinds, "note": pl.String}, orient="row")


def confusion_table(found: replies.CrowdAgreement) -> pl.DataFrame:
    return pl.DataFrame(found["confusions"], replies.Confusion.__annotations__)
