from collections.abc import Callable
from typing import Annotated, Any

import anyio
from fastapi import Query, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.api import problems
from earwitness.api.common import BackendDep, Caller, Id, Paging
from earwitness.api.router import Router, respond
from earwitness.backend import Backend
from earwitness.choices import Status
from earwitness.db.tables import Document, Project
from earwitness.errors import Conflict
from earwitness.services.jobs import jobs
from earwitness.services.projects import projects

router = Router(prefix="/v1/jobs", tags=["jobs"])
STILL_RUNNING: dict[int | str, dict[str, Any]] = {
    202: {"model": replies.Job, "description": "Still running."}
}
Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the job to end.")]


async def wait_for(backend: Backend, job_id: int, seconds: float) -> None:
    """Holds no thread or connection while it waits, and asks the database nothing."""
    with backend.job_waiters.watch(job_id) as ended:
        if seconds and await run_in_threadpool(jobs.is_unfinished, backend, job_id):
            with anyio.move_on_after(seconds):
                await ended.wait()


def outcome(backend: Backend, job_id: int, reply: Callable[[Session, Project, Document], Any]) -> Response:
    """Answer a request that has waited: with what its job made, with the job's error, or with the job."""
    with backend.read() as session:
        job = jobs.get(session, job_id)
        project = projects.get(session, job.project_id)
        if job.result:
            return respond(reply(session, project, job.result))
        if job.status == jobs.CANCELLED:
            raise Conflict(f"Job {job.id} was cancelled. Send the request again.")
        return problems.respond(job.error) if job.error else respond(jobs.describe(job, project.name), 202)


def _read(backend: Backend, job_id: int) -> replies.Job:
    with backend.read() as session:
        return jobs.read(session, job_id)


@router.get("")
def list_jobs(
    backend: BackendDep,
    access: Caller,
    page: Paging,
    project: str | None = None,
    status: Status | None = None,
) -> replies.Listing[replies.Job]:
    """Newest first."""
    if project is not None:
        access.require_project(project)
    with backend.read() as session:
        return jobs.listing(session, page, project or access.project_name, status)


@router.get("/{job}")
async def read_job(backend: BackendDep, job: Id, wait: Wait = 0) -> replies.Job:
    """A job's progress, and its result or error."""
    await wait_for(backend, job, wait)
    return await run_in_threadpool(_read, backend, job)


@router.post("/{job}/cancel")
def cancel_job(backend: BackendDep, job: Id) -> replies.Job:
    """Cancel a job at once. One that has ended stays as it is."""
    with backend.write() as session:
        jobs.cancel(session, job)
        return jobs.read(session, job)


@router.delete("/{job}", status_code=204)
def delete_job(backend: BackendDep, job: Id) -> None:
    """Forget a job that has ended. What it made stays."""
    with backend.write() as session:
        jobs.remove(session, job)
