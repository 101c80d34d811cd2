"""The way from a command to the service."""

import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from earwitness.cli.terminal import note, progress_bar

if TYPE_CHECKING:
    from earwitness.client import Client, Project
    from earwitness.replies import Consensus


@contextmanager
def connect(url: str | None) -> Iterator["Client"]:
    """Print results after the block, once the progress bar has gone."""
    from earwitness.client import Client

    with progress_bar() as report, Client(url, progress=report) as client:
        yield client


@contextmanager
def noting_warnings() -> Iterator[None]:
    """Show the client's warnings as plain sentences."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield
    for warning in caught:
        note(str(warning.message))


@contextmanager
def opened(name: str, url: str | None) -> Iterator["Project"]:
    with connect(url) as client:
        yield client.project(name)


def current_run(project: "Project", chosen: int | None) -> int:
    """Return the run to show results from, and say so if it is new or stale."""
    if chosen:
        return chosen
    newest = project.consensus.newest()
    with noting_warnings():
        run = project.consensus.current()
    if run != newest:
        cause = "the project had changed" if newest else "there was none"
        note(f"Ran consensus {run['id']} ({run['settings']['method']}), because {cause}.", "dim")
    advise(project, run)
    return run["id"]


def advise(project: "Project", run: "Consensus") -> None:
    if (check := run["gold_check"]) and check["advice"]:
        switch = command("consensus", project.name, f"--method {check['better_method']}")
        note(f"{check['advice']} Run: {switch}")


def command(name: str, project: str, rest: str = "") -> str:
    """Write a command as the user would type it."""
    return f"earwitness {name} {shlex.quote(project)} {rest}".rstrip()
