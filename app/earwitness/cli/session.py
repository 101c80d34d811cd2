"""The way from a command to the service."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from earwitness.cli.terminal import note, progress_bar
from earwitness.errors import EarwitnessError, Forbidden

if TYPE_CHECKING:
    from earwitness.client import Client, Project


@contextmanager
def connect(url: str | None, key: str | None = None) -> Iterator["Client"]:
    """Print results after the block, once the progress bar has gone."""
    from earwitness.client import Client

    with progress_bar() as report, Client(url, key, progress=report) as client:
        yield client


@contextmanager
def opened(name: str, url: str | None) -> Iterator["Project"]:
    with connect(url) as client:
        yield client.project(name)


def current_run(project: "Project", chosen: int | None) -> int:
    """Return the run to show results from, after making one if it is missing or stale."""
    if chosen:
        return chosen
    newest = project.consensus.newest()
    if newest and not newest["stale"]:
        return newest["id"]
    try:
        run = project.consensus.refresh()
    except EarwitnessError as error:
        if error.status != Forbidden.status:
            raise
        if newest is None:
            raise Forbidden("The project has no consensus yet, and this key may not run one.") from None
        note(f"Consensus {newest['id']} is stale, and this key may not run another.")
        return newest["id"]
    cause = "the project had changed" if newest else "there was none"
    note(f"Ran consensus {run['id']} ({run['settings']['method']}), because {cause}.", "dim")
    return run["id"]


def command(name: str, project: str, rest: str = "") -> str:
    """Write a command as the user would type it."""
    return f"earwitness {name} {shlex.quote(project)} {rest}".rstrip()
