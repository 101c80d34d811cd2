"""Stored aggregation runs. A run keeps what its reports need, so reading it computes nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, select, true
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from earwitness import replies
from earwitness.agreement import summary
from earwitness.db.bulk import insert_rows
from earwitness.db.tables import Annotator, Clip, Consensus, Document, Job, Label, Project, Reliability
from earwitness.errors import Conflict
from earwitness.names import alphabetical
from earwitness.remedies import Remedy
from earwitness.services import paging
from earwitness.services.consensus import snapshots
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.jobs import jobs
from earwitness.services.models import listening
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.settings import Settings

REVIEW_LENGTH = 10_000
MISTAKES_PER_ANNOTATOR = 20

HEALTH_FIELDS = ("prevalence", "yes", "votes", "clips", "alpha")
MISTAKE = np.dtype([("clip_id", "<i8"), ("slot", "<i4"), ("vote", "i1"), ("probability", "<f4")])
REVIEW_ITEM = np.dtype([("clip_id", "<i8"), ("slot", "<i4")])
SURE = 0.8  # a label or an event less likely than this to be right is in doubt
# An event, by its place among a label's.
DOUBT = np.dtype([("clip_id", "<i8"), ("place", "<i4"), ("probability", "<f4")])
PROSPECT = np.dtype([("clip_id", "<i8"), ("worth", "<f4"), ("event_variance", "<f4"), ("heard", "?")])


class Outlook(TypedDict):
    """What steering and the progress report need of a run. See `services/collecting/`."""

    typical: list[list[float]]  # each tag's prevalence, and a typical annotator's hit and false-alarm rate
    weighed: bool  # whether the labels' probabilities are more than shares of votes
    clips: int  # that collecting works on
    settled: int  # of those
    wrong: float  # labels, as expected
    saving: float  # of those, by the next answers
    checked: bool  # whether enough clips have two answers to trust these figures


class Report(TypedDict, total=False):
    terms: list[str]  # the names of those that its labels keep
    priors: list[float]  # each tag's, for the labels that keep none of their own
    convergence: replies.Convergence | None
    gold_check: replies.GoldCheck | None
    events: list[replies.TagEvents]  # each tag's
    events_on_gold: replies.EventScore
    outlook: Outlook
    agreement: summary.Summary
    earwitness: str  # the version that made it
    gold_clips: int  # with gold or a ruling, whether or not it used them
    tree: bool  # whether any tag had a parent


class LabelRow(NamedTuple):
    clip_id: int
    yes: bytes
    probabilities: bytes
    terms: bytes | None
    events: bytes | None
    gold: bytes | None


class ReliabilityRow(NamedTuple):
    annotator_id: int
    competence: float | None
    flags: str
    isolated: bool
    mistakes: bytes
    report: str | None  # a `conduct.Record` as JSON


@dataclass(frozen=True)
class Findings:
    """A fit, packed for storage outside the transaction that stores it."""

    counts: dict[str, int]
    health: NDArray[np.float64]  # (tags, HEALTH_FIELDS)
    review: NDArray[Any]  # of REVIEW_ITEM
    doubts: bytes | None  # of DOUBT
    prospects: bytes  # of PROSPECT: every clip, by the worth of another answer
    annotator_table: bytes
    report: Report
    labels: Sequence[LabelRow]
    reliabilities: Sequence[ReliabilityRow]
    by_tag: Iterable[tuple[bytes, bytes]]  # their rates and weights, which are too large to hold twice


def start(session: Session, project: Project, request: Document, limits: Settings) -> Job:
    return submit(session, project, name_lookup.with_excluded_ids(session, project, request), limits)


def submit(session: Session, project: Project, settings: Document, limits: Settings) -> Job:
    snapshots.require_votes(project)
    networks = [settings["backbone"]] if settings["backbone"] else []
    settings = listening.prepare(session, project, networks, settings, limits)
    # The audio goes where the backbones are loaded, and still never waits behind training.
    queue = "predict" if settings["backbone"] else "votes"
    return jobs.submit(session, project, "consensus", queue, settings, max_queued=limits.max_queued_jobs)


def store(session: Session, project: Project, job: Job, snapshot: Snapshot, findings: Findings) -> int:
    run = Consensus(
        project_id=project.id,
        created_at=job.created_at,  # the default is the newest request, not the last to finish
        settings=job.settings,
        revision=snapshot.revision,
        audio_revision=snapshot.audio_revision if job.settings["backbone"] or snapshot.timeline else None,
        automatic=job.automatic,
        slots=snapshot.tags.slots.tolist(),
        left_out={
            "annotators": snapshot.excluded,
            "rounds": snapshot.excluded_rounds,
            "clips": snapshot.dropped_clips,
        },
        counts=findings.counts,
        report=findings.report,
        health=findings.health.astype("<f8").tobytes(),
        review=findings.review.tobytes(),
        doubts=findings.doubts,
        prospects=findings.prospects,
        roster=findings.annotator_table,
    )
    session.add(run)
    session.flush()
    rated = (row + own for row, own in zip(findings.reliabilities, findings.by_tag, strict=True))
    for table, member, fields, heads, rows in (
        (Label, Clip, LabelRow._fields, findings.labels, findings.labels),
        (
            Reliability,
            Annotator,
            (*ReliabilityRow._fields, "rates", "weights"),
            findings.reliabilities,
            rated,
        ),
    ):
        remain = name_lookup.remaining(session, project, member, [row[0] for row in heads], snapshot.revision)
        insert_rows(
            session, table, ("consensus_id", *fields), ((run.id, *row) for row in compress(rows, remain))
        )
    return run.id


def newest(session: Session, project: Project) -> Consensus | None:
    query = select(Consensus).where(Consensus.project_id == project.id)
    return session.scalar(query.order_by(Consensus.created_at.desc(), Consensus.id.desc()).limit(1))


def get(session: Session, project: Project, run_id: int | None) -> Consensus:
    run = (
        newest(session, project) if run_id is None else projects.numbered(session, project, Consensus, run_id)
    )
    if run is None:
        raise Conflict("The project has no consensus yet.", Remedy.RUN_CONSENSUS.on(project.name))
    return run


def chosen(session: Session, project: Project, run_id: int | None) -> Consensus | None:
    """As `get`, for a reader that can do without one."""
    return newest(session, project) if run_id is None else get(session, project, run_id)


def tags_of(project: Project, run: Consensus | None) -> TagSet:
    """The project's tags, laid out as in the run's arrays, without a place for those deleted before it."""
    if run is None or run.slots is None:
        return TagSet(project.tags)
    later = filter(None, project.tags[run.slots[-1] + 1 :])
    return TagSet([*(project.tags[slot] for slot in run.slots), *later])


def report_of(run: Consensus | None) -> Report:
    return cast(Report, (run and run.report) or {})


def agreement_of(project: Project, run: Consensus) -> replies.CrowdAgreement | None:
    """Runs of the first release have none."""
    report, tags = report_of(run), tags_of(project, run)
    if "agreement" not in report:
        return None
    columns = dict(zip(tags.slots.tolist(), tags.names, strict=True))
    return summary.describe(report["agreement"], columns, report.get("events", []))


def is_default(settings: Document) -> bool:
    return settings["method"] == "hierarchical" and not settings["backbone"]


def note_gold_check(session: Session, project: Project, check: replies.GoldCheck) -> None:
    """Show a comparison's finding with the newest run, if that is of the method and votes that it tested."""
    if (run := newest(session, project)) and is_default(run.settings) and not run.settings["exclude"]:
        run.report = {**report_of(run), "gold_check": check}


def own_exclusions(session: Session, run: Consensus | None) -> list[str]:
    """Name those whom the run's request left out, whatever the project does."""
    return name_lookup.with_excluded_names(session, run.settings)["exclude"] if run else []


def left_out(session: Session, run: Consensus) -> replies.LeftOut:
    stored = run.left_out or {"annotators": run.settings["exclude"], "clips": None}
    names = name_lookup.names_of(session, Annotator, stored["annotators"])
    return {"annotators": sorted(names.values(), key=alphabetical), "clips": stored["clips"]}


def source(project: Project, run: Consensus | None) -> replies.FromRun:
    """Say which run a report comes from, and whether the project has changed since."""
    stale = (
        run is None
        or run.revision != project.revision
        or run.audio_revision not in (None, project.audio_revision)
    )
    return {"consensus": run.id if run else None, "stale": stale}


def is_current(project: Project, run: Consensus | None) -> bool:
    """Whether a run is fresh, and has an outlook, which those of the first release lack."""
    return not source(project, run)["stale"] and "outlook" in report_of(run)


def describe(session: Session, project: Project, run: Consensus) -> replies.Consensus:
    return {
        "id": run.id,
        "name": run.name,
        "settings": name_lookup.with_excluded_names(session, run.settings),
        "automatic": run.automatic,
        "left_out": left_out(session, run),
        "convergence": report_of(run).get("convergence"),
        "gold_check": report_of(run).get("gold_check"),
        "counts": cast(replies.Counts, run.counts),
        "stale": source(project, run)["stale"],
        "created_at": projects.timestamp(run.created_at),
    }


def listing(session: Session, project: Project, page: Page) -> replies.Listing[replies.Consensus]:
    query = select(Consensus).where(Consensus.project_id == project.id)
    rows, cursor = paging.fetch(session, query, page, Consensus.id, newest_first=True)
    return {"items": [describe(session, project, row[0]) for row in rows], "next": cursor}


def health(session: Session, project: Project, run_id: int | None) -> replies.Health:
    run = get(session, project, run_id)
    tags = tags_of(project, run)
    stored = np.frombuffer(run.health, "<f8").reshape(-1, len(HEALTH_FIELDS))
    never_asked = [np.nan, 0, 0, 0, np.nan]
    by_tag: dict[str, replies.TagHealth] = {}
    for name, slot in zip(tags.names, tags.slots, strict=True):
        prevalence, yes, votes, clips, alpha = stored[slot].tolist() if slot < len(stored) else never_asked
        by_tag[name] = {
            "prevalence": round(prevalence, 6),
            "yes": int(yes),
            "votes": int(votes),
            "clips": int(clips),
            "coverage": round(clips / run.counts["clips"], 6),
            "votes_per_clip": round(votes / clips, 3) if clips else None,
            "alpha": round(alpha, 6),
        }
        if slot < len(timed := report_of(run).get("events", [])):
            by_tag[name]["events"] = timed[slot]
    alone = (
        select(Annotator.name)
        .join(Reliability)
        .where(Reliability.consensus_id == run.id, Reliability.isolated == true())
    )
    isolated = sorted(session.scalars(alone), key=alphabetical)
    origin = source(project, run)
    found: replies.Health = {
        "consensus": origin["consensus"],
        "stale": origin["stale"],
        "counts": cast(replies.Counts, run.counts),
        "tags": by_tag,
        "isolated_annotators": isolated,
    }
    if agreement := agreement_of(project, run):
        found["agreement"] = agreement["overall"]
        for name, own in agreement["tags"].items():
            own.pop("events", None)
            by_tag[name]["agreement"] = own
    if score := report_of(run).get("events_on_gold"):
        found["events_on_gold"] = score
    return found


def remove(session: Session, project: Project, run_id: int) -> None:
    session.execute(delete(Consensus).where(Consensus.id == get(session, project, run_id).id))
