"""A project's report. It reads what its consensus kept, and fits nothing."""

from collections.abc import Generator, Mapping
from typing import cast

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.backend import Backend
from earwitness.db.tables import Consensus, Label, Project, Reliability
from earwitness.report import people, rendering
from earwitness.report.certainty import Certainty, certainty
from earwitness.report.facts import Comparison, Facts, Run, Tagger
from earwitness.services.consensus import agreement, annotator_table, consensus, snapshots
from earwitness.services.consensus.pairs import Among
from earwitness.services.models import models
from earwitness.services.projects import activity, projects, pseudonyms
from earwitness.services.transfer import hidden_names
from earwitness.services.transfer.exports import Download
from earwitness.services.transfer.exports.scope import ExportScope


def download(
    backend: Backend, name: str, run_id: int | None, model_id: int | None, real_names: bool
) -> Download:
    def blocks() -> Generator[bytes, None, None]:
        with backend.read() as session:
            project = projects.get(session, name)
            found, run = facts(session, project, run_id, model_id), consensus.chosen(session, project, run_id)
            crowd = _people(session, project, run, pseudonyms.by_id(session, project, real_names))
            sure = _certainty(session, project, run) if run else None
            mentions = hidden_names.mentions(session, project, hidden=not real_names)
        yield rendering.render(found, crowd, sure, project.name, mentions, real_names)

    return Download(f"{name}-report.html", "text/html; charset=utf-8", blocks())


def facts(
    session: Session, project: Project, run_id: int | None = None, model_id: int | None = None
) -> Facts:
    """By default, of the newest run and the active model. There may be neither."""
    if (run := consensus.chosen(session, project, run_id)) is None:
        snapshots.require_votes(project)
    found = agreement.describe(session, project, run_id)
    single, tagger = project.choice == "single", _tagger(session, project, model_id)
    if run is None:
        counted = Among(session, project).counted()
        sizes = {
            "clips": project.clip_count,
            "annotators": len(counted),
            "annotations": sum(counted.values()),
        }
        return Facts(single, cast(replies.Counts, sizes), found, None, {}, tagger=tagger)
    health = consensus.health(session, project, run.id)
    return Facts(
        single,
        health["counts"],
        found,
        _run(project, run),
        health["tags"],
        agreement_is_later=found["consensus"] is None and health["stale"],
        events_on_gold=health.get("events_on_gold"),
        comparison=_comparison(session, project, run),
        tagger=tagger,
    )


def _run(project: Project, run: Consensus) -> Run:
    settings, kept, left_out = run.settings, consensus.report_of(run), run.left_out or {}
    return Run(
        settings["method"],
        settings["use_gold"],
        settings["seed"],
        version=kept.get("earwitness"),
        gold_clips=kept.get("gold_clips"),
        tree=kept.get("tree", False),
        convergence=kept.get("convergence"),
        timed="events" in kept,
        left_out=len(left_out["annotators"] if left_out else settings["exclude"]),
        left_out_rounds=len(left_out.get("rounds", [])),
        options=settings["options"],
        backbone={name: settings[name] for name in ("backbone", "variant", "slowdown") if name in settings}
        if settings["backbone"]
        else None,
        id=run.id,
        date=projects.timestamp(run.created_at)[:10],
        stale=consensus.source(project, run)["stale"],
    )


def _comparison(session: Session, project: Project, run: Consensus) -> Comparison | None:
    """The run's own check, which a later comparison replaces. Or else the last that was asked for."""
    if (check := consensus.report_of(run).get("gold_check")) and "methods" in check:
        return Comparison.of(check, earlier=check["answers"] != run.counts["annotations"])
    if (job := activity.last_success(session, project, "comparison")) and job["result"]:
        since = job["created_at"] >= projects.timestamp(run.created_at)
        same = since and not (consensus.source(project, run)["stale"] or run.settings["exclude"])
        return Comparison.of(job["result"], with_rulings=job["settings"]["include_rulings"], earlier=not same)
    return None


def _tagger(session: Session, project: Project, model_id: int | None) -> Tagger | None:
    if not (model_id or models.active_id(session, project)):
        return None
    stored = models.get(session, project, model_id)
    model = models.describe(session, project, stored)
    return Tagger(
        model["id"],
        {name: value for name, value in model["settings"].items() if name != "exclude"},
        left_out=len(stored.settings["exclude"]),
        version=model["provenance"]["earwitness"],
        licence=model["provenance"].get("backbone_licence"),
        stale=model["stale"],
        clips=model["training"]["clips"],
        timed_tags=len(model["training"]["chosen"].get("timed_tags") or []),
        headline=model["headline"],
        scores=model["metrics"].get("test", {}).get(model["headline"]["reference"]),
    )


def _people(
    session: Session, project: Project, run: Consensus | None, names: Mapping[int, str]
) -> people.People:
    among = Among(session, project)
    answers = counted = among.counted()
    if run:
        lines = annotator_table.of(run)
        lines = lines[np.isin(lines["id"], list(names))]  # the others have been deleted
        answers = dict(lines[["id", "answers"]].tolist())
    busiest = people.busiest(answers, names)
    paired = [who for who in busiest if who in counted][: people.MOST_PAIRED]
    pairs = people.closest_pairs(among.between(paired), {who: names[who] for who in paired})
    if run is None:
        return people.People(
            len(answers), [people.shown(names[who], answers[who], {}) for who in busiest], pairs
        )
    lines_of = lines[snapshots.positions(lines["id"], np.array(busiest, np.int64))]
    listed = [
        people.shown(names[who], line["answers"], {**line, **line["conduct"]})
        for who, line in zip(busiest, annotator_table.describe(session, project, run, lines_of), strict=True)
    ]
    flags = session.scalars(
        select(Reliability.flags).filter_by(consensus_id=run.id).where(Reliability.flags != "")
    )
    flagged = people.count_flags(own.split() for own in flags)
    return people.People(len(answers), listed, pairs, lines["competence"].tolist(), flagged)


def _certainty(session: Session, project: Project, run: Consensus) -> Certainty:
    tags, source = consensus.tags_of(project, run), ExportScope(session, project, {})
    parts = source.parts(select(Label.yes, Label.probabilities).filter_by(consensus_id=run.id))
    return certainty(
        ((tags.unpack(yes), tags.unpack_floats(p)) for yes, p in parts), len(tags), source.single
    )
