"""Tags for new audio, one recording or many."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, starmap
from typing import cast

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.backend import Backend
from earwitness.db.bulk import reserve_ids
from earwitness.db.tables import Clip, Document, Job, Model, Prediction, Project
from earwitness.errors import InvalidInput
from earwitness.names import clean_name, folded
from earwitness.services import files, paging
from earwitness.services.audio.unpacking import Upload
from earwitness.services.jobs import jobs
from earwitness.services.models import models
from earwitness.services.models.liftings import Liftings, Stored
from earwitness.services.paging import Page
from earwitness.services.projects import name_lookup, projects
from earwitness.settings import Settings
from earwitness.storage import content_key

Finding = tuple[int, str, int | None, str | None, Document]  # position in the job, name, clip, file, scores


def start_on_files(
    backend: Backend,
    project_name: str,
    model_id: int | None,
    uploads: Sequence[Upload],
    kind: str,
    threshold: float | None = None,
) -> replies.Job:
    """The files are kept only until the job ends."""
    with backend.read() as session:
        model_id = models.get(session, projects.get(session, project_name), model_id).id
    stored, failed, unique = [], [], {}
    for upload in uploads:
        try:
            with upload.open() as file:
                stored.append((clean_name(upload.name, "file"), key := content_key(file)))
            unique[key] = upload
        except InvalidInput as error:
            if kind == "prediction":
                raise
            failed.append({"name": upload.name, "detail": str(error)})
    with files.staging(backend) as staged:
        staged.hold(list(unique))  # in one transaction, however many they are
        for key, upload in unique.items():
            with upload.open() as file:
                backend.storage.put(key, file)
        with backend.write(project_name) as session:
            project = projects.get(session, project_name, lock=True)
            settings = {"model": model_id, "failed": failed, "threshold": threshold}
            settings["files"] = {"first": stored[0][0] if stored else None, "count": len(uploads)}
            job = _submit(session, project, kind, settings, backend.settings)
            jobs.attach(session, job.id, "input", stored)
            staged.let_go(session)
            return jobs.describe(job, project.name)


def start_on_clips(
    session: Session,
    project: Project,
    model_id: int | None,
    names: Sequence[str] | None,
    limits: Settings,
    threshold: float | None = None,
) -> Job:
    """With no names, tag every clip that has what the model takes."""
    model = models.get(session, project, model_id)
    clip_ids = names and name_lookup.require(session, project, Clip, names)
    settings = {"model": model.id, "clips": clip_ids, "threshold": threshold}
    return _submit(session, project, "batch", settings, limits)


def store(session: Session, job: Job, model: Model, findings: Sequence[Finding]) -> list[int]:
    """Return the predictions' ids. Clips that have been deleted meanwhile are passed over."""
    clips = name_lookup.names_of(session, Clip, [clip_id for _, _, clip_id, *_ in findings if clip_id])
    findings = [finding for finding in findings if finding[2] is None or finding[2] in clips]
    ids, rows = reserve_ids(session, Prediction.__tablename__, len(findings)), []
    for number, (position, name, clip_id, sha256, found) in zip(ids, findings, strict=True):
        rows.append(
            {
                **{"id": number, "project_id": job.project_id, "job_id": job.id, "model_id": model.id},
                **{"clip_id": clip_id, "position": position, "name": name, "sha256": sha256},
                "threshold": job.settings.get("threshold"),
                "slowdown": model.settings.get("slowdown", 1),
                "summary": {field: found.get(field) for field in replies.Heard.__annotations__}
                | {"notices": found.get("notices", [])},
                "timeline": {field: found.get(field, []) for field in replies.Timeline.__annotations__}
                | {field: found[field] for field in ("candidates", "first") if field in found},
            }
        )
    if rows:
        session.connection().execute(insert(Prediction), rows)
    return ids


def positions_done(session: Session, job: Job) -> set[int]:
    query = select(Prediction.position).where(Prediction.project_id == job.project_id)
    return set(session.scalars(query.where(Prediction.job_id == job.id)))


def describe(session: Session, project: Project, prediction_id: int) -> replies.Prediction:
    prediction = projects.numbered(session, project, Prediction, prediction_id)
    clip = session.get(Clip, prediction.clip_id) if prediction.clip_id else None
    liftings = Liftings(session, project)
    lifted = liftings.of(prediction).prediction(prediction.summary | prediction.timeline)
    return {
        **_summary(liftings, prediction, clip.name if clip else None),
        "windows": lifted["windows"],
        "events": lifted["events"],
    }


def slowdown_of(session: Session, project: Project, prediction_id: int) -> int:
    return projects.numbered(session, project, Prediction, prediction_id).slowdown


def listing(
    session: Session, project: Project, page: Page, job_id: int | None, model_id: int | None
) -> replies.Listing[replies.PredictionSummary]:
    """Read the items while the session is open."""
    query = select(Prediction.id).where(Prediction.project_id == project.id)
    if job_id is not None:
        query = query.where(Prediction.job_id == job_id)
    if model_id is not None:
        query = query.where(Prediction.model_id == model_id)
    rows, cursor = paging.fetch(session, query, page, Prediction.id)
    named = select(Prediction, Clip.name).outerjoin(Clip).order_by(Prediction.id)

    summary = partial(_summary, Liftings(session, project))

    def items(rows: paging.Rows) -> Iterator[replies.PredictionSummary]:
        return starmap(summary, session.execute(named.where(Prediction.id.in_(row.id for row in rows))))

    return {"items": paging.Items(rows, items), "next": cursor}


def newest(
    session: Session,
    project: Project,
    page: Page,
    job_id: int | None = None,
    search: str = "",
    tag: str | None = None,
) -> replies.Listing[replies.PredictionSummary]:
    """Those of a job or of all, whose names hold `search` whatever its letter case, and that have `tag`."""
    name = func.coalesce(name_lookup.of_clip(Clip.name, Prediction.clip_id), Prediction.name)
    chosen = [Prediction.project_id == project.id, *([Prediction.job_id == job_id] if job_id else [])]
    liftings = Liftings(session, project)
    if (wanted := folded(search)) or tag:
        before = [Prediction.id < position for position in page.position() or []]
        heard = (Prediction.model_id, Prediction.threshold, Prediction.summary) if tag else ()
        query = select(Prediction.id, name, *heard).where(*chosen, *before).order_by(Prediction.id.desc())
        if wanted:  # the database can rule out stored clips, but not files
            holds = name_lookup.of_clip(name_lookup.clip_holds(search), Prediction.clip_id)
            query = query.where(holds.is_not(False))
        with session.connection().execute(query.execution_options(yield_per=1_000)) as candidates:
            matching = (
                number
                for number, text, *stored in candidates
                if wanted in folded(text) and (not tag or liftings.gives(Stored(*stored), tag))
            )
            found = list(islice(matching, page.limit + 1))
        chosen.append(Prediction.id.in_(found))
    whole = select(Prediction, name).where(*chosen)
    rows, cursor = paging.fetch(session, whole, page, Prediction.id, newest_first=True)
    return {"items": [_summary(liftings, row[0], row[1]) for row in rows], "next": cursor}


def remove(session: Session, project: Project, prediction_id: int) -> None:
    prediction = projects.numbered(session, project, Prediction, prediction_id)
    session.execute(delete(Prediction).where(Prediction.id == prediction.id))


def _submit(session: Session, project: Project, kind: str, settings: Document, limits: Settings) -> Job:
    return jobs.submit(session, project, kind, "predict", settings, max_queued=limits.max_queued_jobs)


def _summary(liftings: Liftings, prediction: Prediction, clip_name: str | None) -> replies.PredictionSummary:
    return {
        "id": prediction.id,
        "name": clip_name or prediction.name,
        "model": prediction.model_id,
        "job": prediction.job_id,
        **cast(replies.Heard, {"notices": []} | liftings.summary(prediction)),
        "created_at": projects.timestamp(prediction.created_at),
    }
