"""Commands that create, describe and delete projects and their parts."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from earwitness.choices import Choice
from earwitness.cli.arguments import Json, ProjectName, Run, Url
from earwitness.cli.session import connect, current_run, opened
from earwitness.cli.terminal import count, plain, say, show, some
from earwitness.cli.views import data as views
from earwitness.errors import Forbidden, InvalidInput

if TYPE_CHECKING:
    from earwitness.client.resource import Members


def create(
    name: ProjectName,
    tags: Annotated[list[str] | None, Argument(help="With none, the first import gives them.")] = None,
    choice: Annotated[Choice, Option(help="Any number of tags per clip, or exactly one.")] = "multiple",
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Create a project."""
    with connect(url) as client:
        project = client.create_project(name, tags or [], choice).get()
    show(project, as_json, views.created)


def projects(as_json: Json = False, url: Url = None) -> None:
    """List the projects."""
    with connect(url) as client:
        found = client.projects()
    show(found, as_json, views.projects)


def status(name: ProjectName, run: Run = None, as_json: Json = False, url: Url = None) -> None:
    """Show a project's counts, the health of its tags, and what is missing."""
    with opened(name, url) as project:
        facts, health = project.get(), None
        if facts["counts"]["annotations"]:
            try:
                health = project.consensus.health(consensus=current_run(project, run))
            except Forbidden:
                health = None  # there is no run, and the key may not make one
        found = {**facts, "page": project.page, "matches": project.clips.matches(), "health": health}
    show(found, as_json, views.status)


def add_tags(name: ProjectName, tags: list[str], as_json: Json = False, url: Url = None) -> None:
    """Add tags. Earlier answers count as not asked about them."""
    with opened(name, url) as project:
        every = project.tags.add(*tags)
    show(every, as_json, lambda _: say(f"The project has {count(len(every), 'tag')}: {some(every, 50)}."))


def delete(
    name: ProjectName,
    clip: Annotated[str | None, Option(help="Only this clip, with its audio and votes.")] = None,
    annotator: Annotated[str | None, Option(help="Only this annotator, with their answers.")] = None,
    tag: Annotated[str | None, Option(help="Only this tag, with its votes.")] = None,
    gold: Annotated[str | None, Option(help="Only this clip's gold.")] = None,
    consensus: Annotated[int | None, Option(help="Only this run.")] = None,
    model: Annotated[int | None, Option(help="Only this model.")] = None,
    experiment: Annotated[int | None, Option(help="Only this experiment, with its models.")] = None,
    plan: Annotated[int | None, Option(help="Only this plan.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Delete a project, or one thing in it."""
    with opened(name, url) as project:
        parts: list[tuple[str, Members[Any], str | int | None]] = [
            ("clip", project.clips, clip),
            ("annotator", project.annotators, annotator),
            ("tag", project.tags, tag),
            ("the gold of", project.gold, gold),
            ("consensus", project.consensus, consensus),
            ("model", project.models, model),
            ("experiment", project.experiments, experiment),
            ("plan", project.plans, plan),
        ]
        chosen = [(noun, members, which) for noun, members, which in parts if which is not None]
        if len(chosen) > 1:
            raise InvalidInput("Name one thing to delete at a time.")
        what = f"the project {name!r} with its {count(project.get()['counts']['annotations'], 'answer')}"
        for noun, members, which in chosen:
            members.get(which)  # so that nobody is asked about what is not there
            what = f"{noun} {which!r} from {name!r}"
        if not yes:
            _confirm(what)
        if chosen:
            chosen[0][1].delete(chosen[0][2])
        else:
            project.delete()
    show({"deleted": what}, as_json, lambda _: say(f"Deleted {what}."))


def _confirm(what: str) -> None:
    if not sys.stdin.isatty():
        raise InvalidInput(f"This would delete {what}, for good. Pass --yes to go ahead.")
    typer.confirm(plain(f"Delete {what}, for good?").plain, abort=True, err=True)
