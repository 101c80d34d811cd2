"""A grid of backbones and setups, trained on one snapshot of the project and so on one split."""

from itertools import product
from typing import cast

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, undefer

from earwitness import replies
from earwitness.backbones import BUILT_IN, FINE_TUNED, takes_vectors
from earwitness.choices import Reference
from earwitness.db.tables import Document, Experiment, Job, Model, Project
from earwitness.services import paging
from earwitness.services.jobs import jobs
from earwitness.services.models import listening, models, study
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.settings import Settings


def start(session: Session, project: Project, settings: Document, limits: Settings) -> Job:
    settings = listening.prepare(session, project, settings["backbones"], settings, limits)
    settings = name_lookup.with_excluded_ids(session, project, settings)
    job = jobs.submit(session, project, "experiment", "votes", settings, max_queued=limits.max_queued_jobs)
    experiment = Experiment(project_id=project.id, job_id=job.id, settings=settings)
    session.add(experiment)
    session.flush()
    job.result = {"experiment": experiment.id}
    return job


def hand_out(session: Session, project: Project, job: Job, snapshot_key: str) -> None:
    """Queue a training job per cell. The experiment's own job gives up its worker, and ends with the last."""
    shared = {name: value for name, value in job.settings.items() if name not in ("backbones", "setups")}
    # Setups vary slowest, so that two workers start on different backbones and embed nothing twice.
    cells = list(product(job.settings["setups"], job.settings["backbones"]))
    experiment_id = session.scalars(select(Experiment.id).where(Experiment.job_id == job.id)).one()
    for setup, backbone in cells:
        name = backbone.removesuffix(FINE_TUNED)
        cell = {**shared, "backbone": name, "setup": setup, "finetune": name != backbone}
        cell["variant"] = shared["variant"] if name in BUILT_IN and BUILT_IN[name].has_variants else None
        if takes_vectors(name):
            cell.pop("slowdown", None)
        settings = {"model": cell, "experiment": experiment_id}
        child = jobs.submit(
            session, project, "training", "train", settings, max_queued=None, parent_id=job.id
        )
        jobs.attach(session, child.id, "snapshot", [("", snapshot_key)])
    job.lease_until, job.progress = None, {"done": 0, "total": len(cells), "stage": "training"}


def describe(
    session: Session, project: Project, experiment_id: int, reference: Reference | None = None
) -> replies.Experiment:
    """The tables hold the cells that have been trained so far."""
    experiment = projects.numbered(session, project, Experiment, experiment_id)
    query = select(Model).options(undefer(Model.metrics)).where(Model.experiment_id == experiment.id)
    trained = {
        (model.settings["backbone"] + FINE_TUNED * model.settings["finetune"], model.settings["setup"]): model
        for model in session.scalars(query)
    }
    grid = product(experiment.settings["backbones"], experiment.settings["setups"])
    cells = [
        study.Cell(*cell, model.id, cast(replies.AllMetrics, model.metrics))
        for cell in grid
        if (model := trained.get(cell))
    ]
    return {
        **_summary(session, experiment),
        "complete": len(cells) == len(experiment.settings["backbones"]) * len(experiment.settings["setups"]),
        **study.report(cells, reference, experiment.settings["use_gold"]),
    }


def listing(session: Session, project: Project, page: Page) -> replies.Listing[replies.ExperimentSummary]:
    query = select(Experiment).where(Experiment.project_id == project.id)
    rows, cursor = paging.fetch(session, query, page, Experiment.id, newest_first=True)
    return {"items": [_summary(session, row[0]) for row in rows], "next": cursor}


def remove(session: Session, project: Project, experiment_id: int) -> None:
    """Stop the experiment, and delete it with its models."""
    experiment = projects.numbered(session, project, Experiment, experiment_id)
    if session.get(Job, experiment.job_id):
        jobs.cancel(session, experiment.job_id)
    models.remove_where(session, project, Model.experiment_id == experiment.id)
    session.execute(delete(Experiment).where(Experiment.id == experiment.id))


def _summary(session: Session, experiment: Experiment) -> replies.ExperimentSummary:
    return {
        "id": experiment.id,
        "name": experiment.name,
        "job": experiment.job_id,
        "settings": name_lookup.with_excluded_names(session, experiment.settings),
        "created_at": projects.timestamp(experiment.created_at),
    }
