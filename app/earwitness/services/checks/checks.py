"""What a check's verdicts say about each tag, and the thresholds that follow."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Check, Document, DrawnDetection, Model, Project
from earwitness.errors import Conflict
from earwitness.services import paging
from earwitness.services.checks import sampling
from earwitness.services.models import models, thresholds
from earwitness.services.paging import Page
from earwitness.services.projects import projects

WANTED = 0.9
FEWEST_VERDICTS = 10  # above a threshold that is advised; a few lucky ones show nothing


def get(session: Session, project: Project, check_id: int) -> Check:
    return projects.numbered(session, project, Check, check_id)


def listing(session: Session, project: Project, page: Page) -> replies.Listing[replies.CheckSummary]:
    query = select(Check).where(Check.project_id == project.id)
    rows, cursor = paging.fetch(session, query, page, Check.id, newest_first=True)
    return {"items": [_summary(session, row[0]) for row in rows], "next": cursor}


def describe(session: Session, check: Check, wanted: float = WANTED) -> replies.Check:
    columns = (getattr(DrawnDetection, name) for name in ("tag", "score", "band", "rank", "verdict"))
    query = select(*columns).where(DrawnDetection.check_id == check.id).order_by(DrawnDetection.rank.desc())
    drawn = defaultdict(list)
    for row in session.execute(query):
        drawn[row.tag].append(row)
    model = session.get(Model, check.model_id)
    present = thresholds.of(model) if model else {}
    return {
        **_summary(session, check),
        "wanted_precision": wanted,
        "tags": {
            tag: _tag(population, drawn[tag], present.get(tag), wanted)
            for tag, population in check.population["tags"].items()
        },
    }


def apply(session: Session, project: Project, check: Check, wanted: float, surely: bool) -> replies.Applied:
    model, tags = models.get(session, project, check.model_id), describe(session, check, wanted)["tags"]
    points = {tag: found["surely_reaching" if surely else "reaching"] for tag, found in tags.items()}
    chosen = {tag: point["threshold"] for tag, point in points.items() if point}
    if not chosen:
        raise Conflict(
            f"For no tag do the verdicts show a threshold that reaches a precision of {wanted:g}. "
            f"That takes {FEWEST_VERDICTS} verdicts at or above the threshold. "
            "Judge more detections, or ask for less."
        )
    thresholds.change(session, project, model, chosen)
    return {"model": model.id, "thresholds": chosen, "unreached": [tag for tag in tags if tag not in chosen]}


def _summary(session: Session, check: Check) -> replies.CheckSummary:
    counts = select(func.count(), func.count(DrawnDetection.verdict))
    drawn, judged = session.execute(counts.where(DrawnDetection.check_id == check.id)).one()
    return {
        "id": check.id,
        "model": check.model_id,
        "recordings": check.population["recordings"],
        "left_out": check.population["left_out"],
        "drawn": drawn,
        "judged": judged,
        "created_at": projects.timestamp(check.created_at),
    }


def _tag(
    population: Document, drawn: Sequence[Any], present: float | None, wanted: float
) -> replies.CheckedTag:
    """`drawn` comes lowest score first."""
    sizes, least = np.array(population["sizes"], np.int64), population["threshold"]
    judged = [row for row in drawn if row.verdict in ("right", "wrong")]
    cuts = {int(sizes.sum()): least}
    for row in judged:
        cuts.setdefault(row.rank, row.score)
    points: list[replies.AtThreshold] = []
    if judged:
        band, rank, right = map(
            np.array, zip(*((r.band, r.rank, r.verdict == "right") for r in judged), strict=True)
        )
        found = sampling.precision(sizes, band, rank, right, np.array(list(cuts)))
        for (top, threshold), count, *figures in zip(cuts.items(), *(f.tolist() for f in found), strict=True):
            value, low, high = (round(figure, 4) for figure in figures)
            precision = replies.Interval(value=value, low=low, high=high)
            points.append(
                {"threshold": threshold, "detections": top, "judged": count, "precision": precision}
            )
    advisable = [point for point in points if point["judged"] >= FEWEST_VERDICTS]
    in_range = present is not None and present >= least
    return {
        "detections": int(sizes.sum()),
        "drawn": len(drawn),
        "right": sum(row.verdict == "right" for row in drawn),
        "wrong": sum(row.verdict == "wrong" for row in drawn),
        "unsure": sum(row.verdict == "unsure" for row in drawn),
        "precision": points[0]["precision"] if points else {"value": None, "low": None, "high": None},
        "threshold": least,
        "in_use": next((p for p in points if in_range and p["threshold"] >= (present or 0)), None),
        "reaching": next((p for p in advisable if (p["precision"]["value"] or 0) >= wanted), None),
        "surely_reaching": next((p for p in advisable if (p["precision"]["low"] or 0) >= wanted), None),
    }
