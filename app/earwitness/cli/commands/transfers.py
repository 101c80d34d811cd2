"""Commands that send data to a project, and fetch it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from earwitness.choices import FROM_A_RUN, ZIPPED, Choice, Export, ExportFormat
from earwitness.cli import arguments as given
from earwitness.cli import outputs
from earwitness.cli.arguments import Json, Output, ProjectName, Run, Threshold, Url
from earwitness.cli.failures import Code
from earwitness.cli.session import command, connect, current_run, noting_warnings, opened
from earwitness.cli.terminal import count, say, show, some
from earwitness.cli.views import data as views
from earwitness.cli.views import imports
from earwitness.errors import EarwitnessError, InvalidInput, NotFound
from earwitness.formats.options import ImportOptions
from earwitness.paths import is_table

if TYPE_CHECKING:
    from earwitness.client import Client


def import_(
    name: ProjectName,
    file: Annotated[Path, Argument(help="A table, a tool's export, or a folder of label files.")],
    *,
    listened: given.Listened = None,
    create: Annotated[bool, Option("--create", help="Create the project if it is missing.")] = False,
    choice: given.GuessedChoice = None,
    options: ImportOptions,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Import votes, gold or clips' splits from a file."""
    _check_table_path(name, file)
    with connect(url) as client:
        project, facts = client.project(name), None
        try:
            facts = project.get()
        except EarwitnessError as error:
            if error.status != NotFound.status:
                raise
            if not (create or options.dry_run):
                raise NotFound(
                    f"There is no project {name!r}. Pass --create to make it from the file."
                ) from None
        if facts is None:
            result = _import_anew(client, name, file, choice, options, listened)
        elif choice not in (None, facts["choice"]):
            raise InvalidInput(f"The project is {facts['choice']}-choice, for good. Leave out --choice.")
        else:
            result = project.import_table(file, listened=listened, **vars(options))
    show(result, as_json, lambda result: imports.imported(name, result))


def _check_table_path(name: str, file: Path) -> None:
    """A wrong path is a likelier mistake than a wrong project, so it is named first."""
    if file.is_dir() and not any(is_table(path.name) for path in file.rglob("*")):
        raise InvalidInput(
            f"{file} is a folder with no tables or label files. For audio run `{command('upload', name)}`."
        )
    if not os.path.lexists(file) and os.path.isfile(name):  # noqa: PTH113 (Path raises for a long name)
        raise InvalidInput(f"There is no file {file}. The project's name comes first, and then the file.")
    file.stat()


def _import_anew(
    client: "Client",
    name: str,
    file: Path,
    choice: Choice | None,
    options: ImportOptions,
    listened: Path | None,
) -> dict[str, Any]:
    """Reading the file here first means that a bad one, or a dry run, leaves no project behind."""
    from earwitness.cli import local_files

    data = local_files.load(file)
    found, choice = local_files.read_new(
        data, options, choice, local_files.load(listened) if listened else None, file.name
    )
    if options.dry_run:
        return {"dry_run": True, "new_project": choice, "report": found.report}
    again = file if file.is_file() or file.is_dir() else data  # a pipe can be read only once
    project = client.create_project(name, choice=choice)
    try:
        return {
            **project.import_table(again, listened=listened, **vars(options)),
            "new_project": choice,
        }
    except EarwitnessError:
        with suppress(EarwitnessError):
            if not any(project.get()["counts"].values()):
                project.delete()
        raise


def upload(
    name: ProjectName,
    paths: Annotated[list[Path], Argument(help="Audio files, folders and zips.")],
    replace: Annotated[bool, Option("--replace", help="Replace different audio of the same name.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Upload audio. If it breaks off, run it again to resume."""
    from earwitness.client import FilesRejected

    with opened(name, url) as project:
        try:
            items = project.clips.upload(paths, replace=replace)
        except FilesRejected as error:
            items = error.files
        matches = project.clips.matches()
    show({"items": items, "matches": matches}, as_json, lambda _: views.uploaded(items, matches))
    if any(item["status"] == "rejected" for item in items):
        raise typer.Exit(Code.PARTLY_DONE)


def add_vectors(
    name: ProjectName,
    file: Annotated[Path, Argument(help="A table or an .npz file, with a vector per clip.")],
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Upload your own vectors, for the embeddings backbone."""
    with opened(name, url) as project:
        stored = project.embeddings.upload(file)
    summary = f"The project has {count(stored['clips'], 'vector')} of {stored['dimension']:,} values."
    if ignored := stored["ignored_columns"]:
        summary += f" Left out for their names: {some(ignored)}. Rename any that is a feature."
    show(stored, as_json, lambda _: say(summary))


def export(
    name: ProjectName,
    what: Annotated[Export, Argument(help="The table.")] = "labels",
    output: Output = None,
    format: Annotated[ExportFormat | None, Option(show_default="by the file's suffix, or csv")] = None,
    run: Run = None,
    model: Annotated[int | None, Option(help="Only this model's predictions.")] = None,
    job: Annotated[int | None, Option(help="Only this job's predictions.")] = None,
    threshold: Threshold = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Write labels, events, reliability, votes, predictions or detections to a file."""
    suffix = format or ("zip" if what in ZIPPED else "txt" if what.startswith("mace-") else "csv")
    path = outputs.choose(output, f"{name}-{what}.{suffix.replace('raven', 'selections.txt')}")
    with noting_warnings(), opened(name, url) as project:
        run = current_run(project, run) if what in FROM_A_RUN else run
        project.export(
            what,
            outputs.destination(path),
            format=format,
            consensus=run,
            model=model,
            job=job,
            threshold=threshold,
        )
    _written(path, f"the {what}", as_json)


def archive(name: ProjectName, output: Output = None, as_json: Json = False, url: Url = None) -> None:
    """Write a whole project to one file."""
    path = outputs.choose(output, f"{name}-archive.zip")
    with opened(name, url) as project:
        project.archive(outputs.destination(path))
    _written(path, "the project", as_json)


def unarchive(
    file: Annotated[Path, Argument(help="What `earwitness archive` wrote.")],
    name: Annotated[str | None, Option(help="The new project's name.", show_default="the old one")] = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Make a project from an archive."""
    with connect(url) as client:
        project = client.restore(file, name).get()
    show(project, as_json, lambda project: views.projects([project]))


def _written(path: Path, what: str, as_json: bool) -> None:
    if path != outputs.STANDARD_OUTPUT:
        show({"file": str(path)}, as_json, lambda _: outputs.announce(path, what))
