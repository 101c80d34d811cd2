"""A line per annotator, stored with a run as one array, so that any order of thousands is read at once."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import conduct, replies, run_reports
from earwitness.db.tables import Annotator, Consensus, Project, Reliability
from earwitness.names import alphabetical, folded
from earwitness.rates import RATE_FIELDS, RATES, evident, pooled
from earwitness.services.consensus import consensus

Order = Literal["name", "answers", "competence", "hit_rate", "false_alarm_rate"]
LINE = np.dtype(
    [("id", "<i8"), ("answers", "<i4"), ("flagged", "?"), *((name, "<f4") for name in ("competence", *RATES))]
)


class Line(replies.Rates):
    name: str
    flags: list[str]
    conduct: replies.Conduct  # without its `copies`
    answers: int
    competence: float
    rates: NDArray[np.float64]  # (tags, RATES, RATE_FIELDS)


def pack(
    ids: NDArray[np.int64],
    annotator: NDArray[np.int32],
    reliabilities: Sequence[consensus.ReliabilityRow],
    rates: NDArray[np.float64],
) -> bytes:
    """`ids` and `annotator` are a snapshot's, and `reliabilities` its findings', in the order of names.

    `rates` are pooled, for each of the `ids`.
    """
    answers = np.bincount(annotator, minlength=len(ids))
    lines = np.zeros(len(reliabilities), LINE)
    lines["id"], lines["answers"] = ids[answers > 0], answers[answers > 0]
    lines["competence"] = np.array([row.competence for row in reliabilities], float)
    lines["flagged"] = [bool(row.flags) for row in reliabilities]
    lines["hit_rate"], lines["false_alarm_rate"] = rates[answers > 0, :, 0].T
    return lines.tobytes()


def of(run: Consensus) -> NDArray[Any]:
    return np.frombuffer(run.roster, LINE)


def chosen(
    session: Session, project: Project, run: Consensus, *, search: str = "", flagged: bool = False
) -> NDArray[Any]:
    """Return the lines in the alphabetical order of their names."""
    people = select(Annotator.id, Annotator.name).where(Annotator.project_id == project.id)
    names, words, lines = dict(session.connection().execute(people).all()), folded(search).split(), of(run)
    for word in words:
        names = {number: name for number, name in names.items() if word in folded(name)}
    lines = lines[np.isin(lines["id"], list(names)) & (lines["flagged"] | (not flagged))]
    keys = [alphabetical(names[number]) for number in lines["id"].tolist()]
    return np.asarray(lines[sorted(range(len(keys)), key=keys.__getitem__)])


def ranks(lines: NDArray[Any], order: Order, descending: bool) -> NDArray[np.intp]:
    """Those with no figure come last either way."""
    key = np.arange(len(lines)) if order == "name" else lines[order]
    return np.argsort(-key if descending else key, kind="stable")


def describe(session: Session, project: Project, run: Consensus, lines: NDArray[Any]) -> list[Line]:
    """Add names, flags, conduct and rates. Deleted annotators are left out."""
    query = select(Annotator.id, Annotator.name, Reliability.flags, Reliability.rates, Reliability.report)
    query = query.join(Reliability).where(
        Reliability.consensus_id == run.id, Annotator.id.in_(lines["id"].tolist())
    )
    stored = {row.id: row for row in session.execute(query)}
    found = [(line, stored[line["id"]]) for line in lines if line["id"] in stored]
    rates = consensus.tags_of(project, run).unpack_floats(
        [row.rates for _, row in found], 2, len(RATE_FIELDS)
    )
    return [
        {
            "name": row.name,
            "flags": row.flags.split(),
            "conduct": conduct.describe(row.report, project.tags, {}),
            "answers": int(line["answers"]),
            "competence": float(line["competence"]),
            "rates": by_tag,
            **run_reports.named(overall),
        }
        for (line, row), by_tag, overall in zip(found, evident(rates), pooled(rates).tolist(), strict=True)
    ]
