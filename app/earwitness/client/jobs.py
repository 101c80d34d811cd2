"""Long work, and waiting for it."""

import time
from collections.abc import Mapping
from typing import Any

from earwitness.choices import Status
from earwitness.client.connection import Connection, Progress
from earwitness.client.errors import JobFailed
from earwitness.client.forms import Form
from earwitness.client.replies import Item, Job
from earwitness.client.resource import Members

POLL_SECONDS = 0.5  # between progress reports
# Up to here the service watches the job and answers as it ends. Beyond, that is not worth what it costs.
SHORT_JOB_SECONDS = 10


class Jobs(Members[Job]):
    route, noun = "jobs", "job"

    def list(
        self, *, project: str | None = None, status: Status | None = None, limit: int | None = None
    ) -> list[Job]:
        """Newest first."""
        return self._list(limit, project=project, status=status)

    def wait(self, job: Job | int) -> Job:
        """Return the job once it has succeeded, or raise JobFailed."""
        return wait_for(self._api, self.get(job["id"] if isinstance(job, dict) else job))

    def cancel(self, job: int) -> Job:
        reply: Job = self._api.call("POST", f"{self._at(job)}/cancel", repeatable=True)
        return reply


def wait_for(api: Connection, job: Job) -> Job:
    started = time.monotonic()
    try:
        while job["status"] in ("queued", "running"):
            now = job["progress"]
            stage = f"{job['kind']}: {now['stage'] or job['status']}"
            api.report(Progress(stage, now["done"], now["total"], job["id"], job["warning"]))
            is_short = time.monotonic() - started < SHORT_JOB_SECONDS
            time.sleep(0 if is_short else POLL_SECONDS)
            job = api.get(f"/v1/jobs/{job['id']}", wait=POLL_SECONDS if is_short else 0)
    except BaseException as error:
        error.add_note(f"Job {job['id']} was not cancelled: `earwitness cancel {job['id']}` does that.")
        raise
    if job["status"] != "succeeded":
        raise JobFailed(job)
    return job


def run_job(api: Connection, path: str, body: Mapping[str, Any] | Form, **query: Any) -> Item:
    """Start a job, and return its result."""
    return wait_for(api, api.call("POST", path, body, query=query))["result"] or {}
