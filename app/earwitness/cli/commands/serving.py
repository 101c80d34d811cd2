"""The commands that run the service."""

from pathlib import Path
from typing import Annotated

import typer

from earwitness.errors import InvalidInput
from earwitness.queues import THREADS

DataDir = Annotated[
    Path | None, typer.Option(help="Where the database and files go.", show_default="your data folder")
]


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Run the API. With no EARWITNESS_BROKER_URL, run its workers too."""
    from earwitness.cli import installation, processes

    processes.serve(installation.load_settings(data_dir), host, port)


def worker(
    queues: Annotated[str, typer.Option(help="The queues to serve, with commas between.")] = ",".join(
        THREADS
    ),
    check: Annotated[
        bool, typer.Option("--check", help="Only test that a worker is alive on this host.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Run Celery workers, a process per queue."""
    from earwitness.cli import installation, processes

    if check:
        return processes.check_workers(installation.load_settings(data_dir))
    chosen = {queue.strip() for queue in queues.split(",")}
    if unknown := chosen - THREADS.keys():
        raise InvalidInput(f"There is no queue {min(unknown)!r}. The queues are: {', '.join(THREADS)}.")
    return processes.work(installation.load_settings(data_dir), chosen)
