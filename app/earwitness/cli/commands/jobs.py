"""Commands that follow and cancel jobs."""

from typing import Annotated

from typer import Argument, Option

from earwitness.choices import Status
from earwitness.cli.arguments import Json, Limit, Url
from earwitness.cli.session import connect
from earwitness.cli.terminal import rows_wanted, show
from earwitness.cli.views import jobs as views
from earwitness.errors import InvalidInput


def jobs(
    job: Annotated[int | None, Argument(help="Show one, with its result.")] = None,
    wait: Annotated[bool, Option("--wait", help="Follow that job to its end. Fails if it does.")] = False,
    project: Annotated[str | None, Option(help="Only this project's.")] = None,
    status: Annotated[Status | None, Option(help="Only those in this state.")] = None,
    limit: Limit = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List the jobs, newest first, or follow one."""
    if wait and job is None:
        raise InvalidInput("Say which job to wait for, by its id.")
    with connect(url) as client:
        if job is None:
            found = client.jobs.list(project=project, status=status, limit=rows_wanted(limit, as_json))
            return show(found, as_json, views.jobs)
        one = client.jobs.wait(job) if wait else client.jobs.get(job)
    return show(one, as_json, views.job)


def cancel(job: Annotated[int, Argument(help="Its id.")], as_json: Json = False, url: Url = None) -> None:
    """Cancel a job."""
    with connect(url) as client:
        ended = client.jobs.cancel(job)
    show(ended, as_json, views.cancelled)


def workers(as_json: Json = False, url: Url = None) -> None:
    """List the live workers, and the device that each computes on."""
    with connect(url) as client:
        show(client.workers(), as_json, views.workers)
