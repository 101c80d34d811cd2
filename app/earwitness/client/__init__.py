"""The Python client. It needs only the service's address, and imports none of the service."""

import io
import os
from collections.abc import Callable, Iterable
from typing import Self

from earwitness.choices import Choice
from earwitness.client import replies
from earwitness.client.connection import Connection, Progress
from earwitness.client.errors import ApiError, FilesRejected, JobFailed, StaleWarning, Unreachable
from earwitness.client.forms import Form
from earwitness.client.jobs import Jobs
from earwitness.client.project import Project
from earwitness.client.sources import FilePath, one_table

__all__ = [
    "ApiError",
    "Client",
    "FilesRejected",
    "JobFailed",
    "Progress",
    "Project",
    "StaleWarning",
    "Unreachable",
]
DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        progress: Callable[[Progress], object] | None = None,
        timeout: float = 600,
        patience: float = 30,
    ) -> None:
        """`url` and `key` default to EARWITNESS_URL and EARWITNESS_KEY.

        `progress` hears of jobs and uploads. `timeout` is the longest silence within one request, and
        `patience` how long a call that is safe to repeat is tried again, both in seconds.
        """
        url = url or os.environ.get("EARWITNESS_URL") or DEFAULT_URL
        key = os.environ.get("EARWITNESS_KEY", "") if key is None else key
        self._api = Connection(url.strip(), key.strip(), progress or (lambda _: None), timeout, patience)
        self.url = self._api.url
        self.jobs = Jobs(self._api, "/v1")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.http.close()

    def check_health(self) -> None:
        """Raise unless the service answers."""
        self._api.get("/healthz")

    def check_readiness(self) -> None:
        """Raise unless its database, its store and any broker answer too."""
        self._api.call("GET", "/readyz")

    def metrics(self) -> str:
        """Return the service's metrics, in Prometheus's format."""
        self._api.download("/metrics", file := io.BytesIO())
        return file.getvalue().decode()

    def workers(self) -> list[replies.Worker]:
        """Return the live worker processes, each with its device."""
        return self._api.items("/v1/workers")

    def projects(self) -> list[replies.Project]:
        return self._api.items("/v1/projects")

    def project(self, name: str) -> Project:
        """Address a project. This makes no request."""
        return Project(self._api, name)

    def create_project(
        self, name: str, tags: Iterable[str] = (), choice: Choice = "multiple", slowdown: int = 1
    ) -> Project:
        """With no tags, the first import gives them. `slowdown` is for ultrasound, such as 10 for bats."""
        body = {"name": name, "tags": tags, "choice": choice, "slowdown": slowdown}
        return self.project(self._api.call("POST", "/v1/projects", body)["name"])

    def restore(self, archive: FilePath | bytes, name: str | None = None) -> Project:
        """Make a project from what `Project.archive` wrote."""
        form = Form("file", [one_table(archive)], {"name": name})
        return self.project(self._api.call("POST", "/v1/archives", form)["name"])
