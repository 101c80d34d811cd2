"""The command that tags audio."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from earwitness.choices import EventFormat
from earwitness.cli import outputs
from earwitness.cli.arguments import Json, Limit, ProjectName, Threshold, Url, output_option
from earwitness.cli.failures import Code
from earwitness.cli.session import opened
from earwitness.cli.terminal import count, rows_wanted, show
from earwitness.cli.views import tagging as views
from earwitness.errors import InvalidInput
from earwitness.replies import PredictionSummary

if TYPE_CHECKING:
    from earwitness.client import Project

_SUFFIXES = {"raven": "selections", "audacity": "labels"}


def predict(
    name: ProjectName,
    paths: Annotated[list[Path] | None, Argument(help="Audio files, folders and zips.")] = None,
    stored: Annotated[bool, Option("--stored", help="Tag the project's own clips.")] = False,
    model: Annotated[int | None, Option(show_default="the pinned one, or else the newest")] = None,
    threshold: Threshold = None,
    output: Annotated[Path | None, output_option("Write a table of the scores.")] = None,
    raven: Annotated[Path | None, Option(help="A folder for a Raven selection table per file.")] = None,
    audacity: Annotated[Path | None, Option(help="A folder for an Audacity label track per file.")] = None,
    limit: Limit = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Tag new audio."""
    from earwitness.client.replies import Batch
    from earwitness.client.writing import table_format

    if stored == bool(paths):
        raise InvalidInput("Name the audio to tag, or pass --stored for the project's own clips.")
    paths = paths or []
    path = output and outputs.choose(output, f"{name}-predictions.csv", paths)
    if path:
        table_format(path)  # refuses a wrong suffix before the work
    wanted: dict[EventFormat, Path | None] = {"raven": raven, "audacity": audacity}
    folders = {format: folder for format, folder in wanted.items() if folder}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)

    with opened(name, url) as project:
        one = None
        if len(paths) == 1 and _is_one_recording(paths[0]):
            one = project.predictions.on_file(paths[0], model=model, threshold=threshold)
            batch = Batch(predictions=[one], failed=[], skipped=[])
        elif stored:
            batch = project.predictions.on_clips(model=model, threshold=threshold)
        else:
            batch = project.predictions.on_files(paths, model=model, threshold=threshold)
        found = batch["predictions"]
        if path and found:
            _write_scores(project, found, path)
        for format, folder in folders.items():
            _write_events(project, found, folder, format)

    if path != outputs.STANDARD_OUTPUT and one:
        show(one, as_json, views.prediction)
    elif path != outputs.STANDARD_OUTPUT:
        show(batch, as_json, lambda batch: views.predictions(batch, rows_wanted(limit, as_json)))
    views.failures(batch)
    if path and found:
        outputs.announce(path, "the scores")
    for format, folder in folders.items():
        outputs.announce(folder, count(len(found), f"{format.title()} file"))
    if batch["failed"]:
        raise typer.Exit(Code.PARTLY_DONE)


def _is_one_recording(path: Path) -> bool:
    """A zip holds many, and so may a table of vectors."""
    return not path.is_dir() and path.suffix.lower() not in (".zip", ".csv", ".tsv", ".parquet", ".npz")


def _write_scores(project: "Project", found: list[PredictionSummary], path: Path) -> None:
    from earwitness.cli.local_files import write_table

    jobs = dict.fromkeys(prediction["job"] for prediction in found)
    write_table([project.frame("predictions", job=job) for job in jobs], path)


def _write_events(
    project: "Project", found: list[PredictionSummary], folder: Path, format: EventFormat
) -> None:
    """A file that exists is kept, because it may hold someone's corrections."""
    for prediction in found:
        # A name from a zip or a stored clip must not lead out of the folder.
        *above, name = [part if part.strip(".") else "_" for part in re.split(r"[/\\:]", prediction["name"])]
        (parent := folder.joinpath(*above)).mkdir(parents=True, exist_ok=True)
        path = outputs.unused(parent / f"{name}.{_SUFFIXES[format]}.txt")
        project.predictions.export_events(prediction["id"], path, format=format)
