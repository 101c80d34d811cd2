"""Commands that rename or delete a project, or one thing in it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer import Argument, Option

from earwitness import choices
from earwitness.cli.arguments import Json, Limit, ProjectName, Url
from earwitness.cli.groups import Group
from earwitness.cli.session import opened
from earwitness.cli.terminal import count, plain, rows_wanted, say, show, table
from earwitness.errors import InvalidInput

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only show what would change.")]
_WITH = {
    "clip": "clip {} with its audio and votes",
    "annotator": "annotator {} with their answers",
    "tag": "tag {} with its votes",
    "experiment": "experiment {} with its models",
    "gold": "the gold of {}",
}


@dataclass
class Named(Group):
    clip: Annotated[str | None, Option(help="Only this clip.")] = None
    annotator: Annotated[str | None, Option(help="Only this annotator.")] = None
    tag: Annotated[str | None, Option(help="Only this tag.")] = None
    consensus: Annotated[int | None, Option(help="Only this run.")] = None
    model: Annotated[int | None, Option(help="Only this model.")] = None
    experiment: Annotated[int | None, Option(help="Only this experiment.")] = None

    def chosen(self) -> tuple[str, str | int] | None:
        if len(given := self.given()) > 1:
            raise InvalidInput("Name one thing at a time.")
        return next(iter(given.items()), None)


@dataclass
class Part(Named):
    gold: Annotated[str | None, Option(help="Only this clip's gold.")] = None
    plan: Annotated[int | None, Option(help="Only this plan.")] = None
    vectors: Annotated[bool | None, Option("--vectors", help="Only your own vectors.")] = None


def rename(
    name: ProjectName,
    new_name: Annotated[str, Argument(help="The new name.")],
    part: Named,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Rename a project, or one thing in it. A clip's, annotator's or tag's old name stays as an alias."""
    with opened(name, url) as project:
        noun, which = part.chosen() or ("project", name)
        if noun == "project":
            new_name = project.rename(new_name).name
        else:
            new_name = _resource(project, noun).rename(which, new_name)["name"]
    show({"name": new_name}, as_json, lambda _: say(f"Renamed {noun} {which!r} to {new_name!r}."))


def aliases(
    name: ProjectName,
    kind: Annotated[choices.Named | None, Option(help="Only those of this kind.")] = None,
    remove: Annotated[str | None, Option(help="Free this earlier name. It needs --kind.")] = None,
    limit: Limit = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List the earlier names of clips, annotators and tags, or remove one."""
    if remove is not None and kind is None:
        raise InvalidInput("Say with --kind whether the name was a clip's, an annotator's or a tag's.")
    with opened(name, url) as project:
        if remove is not None and kind is not None:
            project.aliases.delete(kind, remove)
            return show({"deleted": remove}, as_json, lambda _: say(f"{remove!r} is an alias no more."))
        found = project.aliases.list(kind=kind, limit=rows_wanted(limit, as_json))
    rows = [(alias["kind"], alias["name"], alias["into"]) for alias in found]
    return show(
        found,
        as_json,
        lambda _: table(("Kind", "Earlier name", "Goes to"), rows) if rows else say("There are no aliases."),
    )


def delete(
    name: ProjectName,
    part: Part,
    yes: Yes = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Delete a project, or one thing in it, with what it holds."""
    from earwitness.client.resource import Members

    with opened(name, url) as project:
        noun, which = part.chosen() or ("project", name)
        if noun == "project":
            what = f"the project {name!r} with its {count(project.get()['counts']['annotations'], 'answer')}"
            confirm(what, yes)
            project.delete()
        elif noun == "vectors":
            confirm(what := f"{count(project.embeddings.get()['clips'], 'vector')} from {name!r}", yes)
            project.embeddings.delete()
        else:
            resource = _resource(project, noun)
            Members.get(resource, which)  # nobody is asked about what is not there, and no consensus is run
            confirm(what := f"{_WITH.get(noun, noun + ' {}').format(repr(which))} from {name!r}", yes)
            resource.delete(which)
    show({"deleted": what}, as_json, lambda _: say(f"Deleted {what}."))


def _resource(project: object, noun: str) -> Any:
    return getattr(project, noun if noun in ("consensus", "gold") else f"{noun}s")


def previewed(
    call: Callable[..., Any],
    view: Callable[[Any], None],
    question: str,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Make a call that takes `dry_run`, after showing what it would do and asking."""
    if not (dry_run or yes):
        if as_json or not sys.stdin.isatty():
            raise InvalidInput("Pass --dry-run to see what would change, or --yes to go ahead.")
        view(call(dry_run=True))
        typer.confirm(question, abort=True, err=True)
    show(call(dry_run=dry_run), as_json, view)


def confirm(what: str, confirmed: bool) -> None:
    if confirmed:
        return
    if not sys.stdin.isatty():
        raise InvalidInput(f"This would delete {what}, for good. Pass --yes to go ahead.")
    typer.confirm(plain(f"Delete {what}, for good?").plain, abort=True, err=True)
