"""Commands that take back an import, or one annotator's round."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from earwitness.cli.arguments import Json, Limit, ProjectName, Url
from earwitness.cli.commands.editing import DryRun, Yes, confirm, previewed
from earwitness.cli.session import opened
from earwitness.cli.terminal import count, rows_wanted, say, show, table
from earwitness.cli.views import Record
from earwitness.errors import InvalidInput
from earwitness.wording import undo_wording


def imports(name: ProjectName, limit: Limit = None, as_json: Json = False, url: Url = None) -> None:
    """List a project's imports, newest first."""
    with opened(name, url) as project:
        found = project.imports.list(limit=rows_wanted(limit, as_json))
    rows = [
        (
            each["id"],
            each["created_at"][:16].replace("T", " "),
            each["file"],
            *(each["annotations"][fate] + each["gold"][fate] for fate in ("created", "updated", "unchanged")),
            "taken back" if each["undone_at"] else "",
        )
        for each in found
    ]
    header = ("Import", "Sent (UTC)", "File", "New", "Changed", "The same", "")
    show(found, as_json, lambda _: table(header, rows) if rows else say("There are no imports."))


def undo_import(
    name: ProjectName,
    number: Annotated[int, Argument(help="The import, as `earwitness imports` lists it.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Take an import back: restore what it replaced, and remove what only it made. Later changes stay."""
    with opened(name, url) as project:
        call = partial(project.imports.undo, number)
        previewed(call, _undone, f"Take import {number} back?", dry_run, yes, as_json)


def _undone(result: Record) -> None:
    say("Taking it back would do this:" if result["dry_run"] else "The import is taken back.", "bold")
    for label, value in undo_wording.changes(result):
        say(f"  {label}: {value}")


def rounds(
    name: ProjectName,
    annotator: Annotated[str, Argument(help="Whose rounds.")],
    leave_out: Annotated[
        str | None, Option(help="Keep this round's answers, but count them nowhere.")
    ] = None,
    count_again: Annotated[str | None, Option(help="Count this round's answers again.")] = None,
    delete: Annotated[str | None, Option(help="Delete this round's answers.")] = None,
    yes: Yes = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List an annotator's rounds, or leave out or delete their answers in one."""
    if sum(given is not None for given in (leave_out, count_again, delete)) > 1:
        raise InvalidInput("Pass only one of --leave-out, --count-again and --delete.")
    with opened(name, url) as project:
        if leave_out is not None:
            project.rounds.leave_out(annotator, leave_out)
        if count_again is not None:
            project.rounds.count_again(annotator, count_again)
        if delete is not None:
            for each in project.rounds.list(annotator):
                if each["round"] == delete.strip():
                    confirm(f"{count(each['annotations'], 'answer')} by {annotator!r} in {delete!r}", yes)
            project.rounds.delete(annotator, delete)
        found = project.rounds.list(annotator)
    rows = [(each["round"], each["annotations"], "left out" if each["excluded"] else "") for each in found]
    header = ("Round", "Answers", "")
    show(found, as_json, lambda _: table(header, rows) if rows else say("None of their answers has a round."))
