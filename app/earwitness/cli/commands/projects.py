"""Commands that create and describe projects."""

from typing import Annotated

from typer import Argument, Option

from earwitness.choices import Choice
from earwitness.cli.arguments import Json, ProjectName, Run, Url
from earwitness.cli.session import connect, current_run, noting_warnings, opened
from earwitness.cli.terminal import count, say, show, some
from earwitness.cli.views import data as views
from earwitness.errors import EarwitnessError, Forbidden, InvalidInput
from earwitness.replies import Tag


def create(
    name: ProjectName,
    tags: Annotated[list[str] | None, Argument(help="With none, the first import gives them.")] = None,
    choice: Annotated[Choice, Option(help="Any number of tags per clip, or exactly one.")] = "multiple",
    slowdown: Annotated[int, Option(help="Slow the audio down by this factor, such as 10 for bats.")] = 1,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Create a project."""
    with connect(url) as client:
        project = client.create_project(name, tags or [], choice, slowdown).get()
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
            except EarwitnessError as error:
                if error.status != Forbidden.status:  # there is no run, and the key may not make one
                    raise
        matches = project.clips.matches()
    found = {**facts, "page": project.page, "matches": matches, "health": health}
    show(found, as_json, lambda _: views.status(facts, project.page, matches, health))


def slow_down(name: ProjectName, factor: int, as_json: Json = False, url: Url = None) -> None:
    """Slow a project's audio down by a factor, such as 10 for bats. 1 is as recorded."""
    with opened(name, url) as project:
        changed = project.slow_down(factor)
    show(changed, as_json, lambda _: say(f"The slowdown is {factor}. Trained models keep their own."))


def add_tags(name: ProjectName, tags: list[str], as_json: Json = False, url: Url = None) -> None:
    """Add tags. Earlier answers count as not asked about them."""
    with opened(name, url) as project, noting_warnings():
        every = project.tags.add(*tags)
    show(every, as_json, lambda _: say(f"The project has {count(len(every), 'tag')}: {some(every, 50)}."))


def tags_(name: ProjectName, as_json: Json = False, url: Url = None) -> None:
    """List the tags, each under the tag that it is a kind of."""
    with opened(name, url) as project:
        facts = project.get()
    listed = [Tag(name=tag, parent=facts["parents"].get(tag)) for tag in facts["tags"]]
    show(listed, as_json, views.tag_tree)


def set_parent(
    name: ProjectName,
    tags: Annotated[list[str], Argument(help="The tags that are kinds of the parent.")],
    parent: Annotated[str | None, Option(help="The tag that they are kinds of.")] = None,
    none: Annotated[bool, Option("--none", help="Make them kinds of no tag again.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Make tags kinds of another tag, or undo that. No stored vote changes."""
    if (parent is not None) == none:
        raise InvalidInput("Give either --parent TAG or --none.")
    changed = []
    with opened(name, url) as project:
        for tag in [project.tags.get(tag)["name"] for tag in tags]:  # a misspelt one stops them all
            changed.append(project.tags.set_parent(tag, parent))
            if not as_json:
                views.kind_of(changed[-1])
    show(changed, as_json, lambda _: None)
