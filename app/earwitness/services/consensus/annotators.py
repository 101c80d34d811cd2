"""Annotators, with their reliability under a run where there is one."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import orjson
from sqlalchemy import Select, and_, select
from sqlalchemy.orm import Session

from earwitness import conduct, replies, run_reports
from earwitness.db.tables import Annotator, Clip, Consensus, Project, Reliability
from earwitness.rates import RATE_FIELDS, RATES
from earwitness.services import paging
from earwitness.services.consensus import consensus, exclusions, left_out, renewal
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.settings import Settings


def listing(
    session: Session, project: Project, run_id: int | None, page: Page, per_tag: bool
) -> replies.Annotators:
    run = consensus.chosen(session, project, run_id)
    rows, cursor = paging.fetch(session, _query(project, run), page, Annotator.id)
    names = copied_names(session, (row.report for row in rows))
    tags = consensus.tags_of(project, run)
    items = paging.Items(rows, partial(_items, tags, project.tags, names, per_tag=per_tag))
    return {**consensus.source(project, run), "items": items, "next": cursor}


def describe(session: Session, project: Project, run_id: int | None, name: str) -> replies.AnnotatorReport:
    run, annotator = (
        consensus.chosen(session, project, run_id),
        projects.named(session, project, Annotator, name),
    )
    query = _query(project, run).add_columns(Reliability.mistakes)
    row = session.execute(query.where(Annotator.id == annotator.id)).one()
    stored = np.frombuffer(row.mistakes or b"", consensus.MISTAKE)
    clips = name_lookup.names_of(session, Clip, stored["clip_id"].tolist())
    mistakes: list[replies.Mistake] = [
        {
            "clip": clips[clip_id],
            "tag": project.tags[slot],
            "vote": bool(vote),
            "probability": round(chance, 6),
        }
        for clip_id, slot, vote, chance in stored.tolist()
        if clip_id in clips and project.tags[slot] is not None
    ]
    (item,) = _items(
        consensus.tags_of(project, run), project.tags, copied_names(session, [row.report]), [row]
    )
    plain: replies.Annotator = orjson.loads(orjson.dumps(item))  # a page reads it too
    report: replies.AnnotatorReport = {
        **consensus.source(project, run),
        **plain,  # type: ignore[typeddict-item]  # `left_out` is added below
        "dropped_clips": exclusions.dropped_clips(session, annotator),
        "mistakes": mistakes,
    }
    if run and annotator.name in consensus.left_out(session, run)["annotators"]:
        report["left_out"] = _evidence(session, project, run, annotator)
    return report


def _evidence(
    session: Session, project: Project, run: Consensus, annotator: Annotator
) -> replies.LeftOutEvidence:
    """Only a fit raises flags, so they come from the last one that had their answers."""
    counted = select(Reliability).where(Reliability.annotator_id == annotator.id)
    last = session.scalar(counted.order_by(Reliability.consensus_id.desc()).limit(1))
    record: Any = last and last.report
    return {
        **left_out.against_labels(session, project, run, annotator),
        **conduct.describe(record, project.tags, copied_names(session, [record])),
        "gold": left_out.on_gold(session, project, annotator),
        "counted_in": last.consensus_id if last else None,
        "flags": cast(list[replies.Flag], last.flags.split() if last else []),
    }


def copied_names(session: Session, records: Iterable[conduct.Record | None]) -> dict[int, str]:
    ids = (other for record in records if record for other in record.get("copies", []))
    return name_lookup.names_of(session, Annotator, ids)


def rename(session: Session, project: Project, name: str, new_name: str) -> str:
    annotator = projects.named(session, project, Annotator, name)
    projects.rename_member(session, annotator, new_name)
    return annotator.name


def set_excluded(
    session: Session, project: Project, name: str, excluded: bool, refresh: bool, limits: Settings
) -> None:
    annotator = projects.named(session, project, Annotator, name)
    settings = renewal.latest_settings(session, project)
    # Each repeat of the newest run would go on leaving out those in its own `exclude`.
    lingers = settings is not None and not excluded and annotator.id in settings["exclude"]
    if lingers or annotator.excluded != excluded:
        annotator.excluded = excluded
        project.revision += 1
    if settings is not None and (refresh or lingers):
        others = [number for number in settings["exclude"] if number != annotator.id]
        renewal.start(session, project, {**settings, "exclude": others}, limits)


def _query(project: Project, run: Consensus | None) -> Select[*tuple[Any, ...]]:
    in_run = and_(
        Reliability.consensus_id == (run.id if run else 0), Reliability.annotator_id == Annotator.id
    )
    return (
        select(
            Annotator.name,
            Annotator.annotation_count,
            Annotator.excluded,
            Reliability.competence,
            Reliability.flags,
            Reliability.rates,
            Reliability.report,
        )
        .outerjoin(Reliability, in_run)
        .where(Annotator.project_id == project.id)
    )


def _items(
    tags: TagSet, slots: Sequence[str | None], names: dict[int, str], rows: paging.Rows, per_tag: bool = True
) -> Iterator[replies.Annotator]:
    rates = tags.unpack_floats([row.rates or b"" for row in rows], len(RATES), len(RATE_FIELDS))
    for row, figures in zip(rows, run_reports.rates_of(tags.names, rates, per_tag), strict=True):
        yield {
            "name": row[0],
            "annotations": row[1],
            "excluded": row.excluded,
            "competence": row.competence,
            "flags": row.flags.split() if row.flags else [],
            **conduct.describe(row.report, slots, names),
            **figures,
        }
