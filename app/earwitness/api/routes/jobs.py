from datetime import datetime
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from earwitness.api.common import BackendDep, Caller, Id, Listing, Paging, Schema, reply
from earwitness.backend import Backend
from earwitness.choices import Status
from earwitness.errors import Problem
from earwitness.services.jobs import jobs
from earwitness.services.paging import Item

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])
Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the job to end.")]


class Progress(Schema):
    done: int
    total: int
    """0 while it is not known."""
    stage: str


class Job(Schema):
    id: int
    project: str
    parent: int | None
    """The experiment's job that this one is a part of."""
    kind: str
    status: Status
    progress: Progress
    result: dict[str, Any] | None
    """The call that started the job says what this holds."""
    error: Problem | None
    warning: str | None
    """Set while no worker serves the job's queue."""
    attempts: int
    created_at: datetime
    ended_at: datetime | None


def accepted(job: Item) -> Response:
    return reply(job, 202, {"Location": f"/v1/jobs/{job['id']}"})


async def wait_for(backend: Backend, job_id: int, seconds: float) -> None:
    """Holds no thread or connection while it waits, and asks the database nothing."""
    with backend.job_waiters.watch(job_id) as ended:
        if seconds and await run_in_threadpool(jobs.is_unfinished, backend, job_id):
            with anyio.move_on_after(seconds):
                await ended.wait()


def _read(backend: Backend, job_id: int) -> Item:
    with backend.read() as session:
        return jobs.read(session, job_id)


@router.get("", response_model=Listing[Job])
def list_jobs(
    backend: BackendDep,
    access: Caller,
    page: Paging,
    project: str | None = None,
    status: Status | None = None,
) -> Response:
    """Newest first."""
    if project is not None:
        access.require_project(project)
    with backend.read() as session:
        return reply(jobs.listing(session, page, project or access.project_name, status))


@router.get("/{job}", response_model=Job)
async def read_job(backend: BackendDep, job: Id, wait: Wait = 0) -> Response:
    """A job's progress, and its result or error."""
    await wait_for(backend, job, wait)
    return reply(await run_in_threadpool(_read, backend, job))


@router.post("/{job}/cancel", response_model=Job)
def cancel_job(backend: BackendDep, job: Id) -> Response:
    """Cancel a job at once. One that has ended stays as it is."""
    with backend.write() as session:
        jobs.cancel(session, job)
        return reply(jobs.read(session, job))


@router.delete("/{job}", status_code=204)
def delete_job(backend: BackendDep, job: Id) -> None:
    """Forget a job that has ended. What it made stays."""
    with backend.write() as session:
        jobs.remove(session, job)
