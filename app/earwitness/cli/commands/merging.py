"""Commands that make one of two annotators, tags or clips."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from earwitness import choices
from earwitness.cli.arguments import Json, ProjectName, Url
from earwitness.cli.commands.editing import DryRun, Yes, previewed
from earwitness.cli.session import opened
from earwitness.cli.terminal import count, say, table
from earwitness.cli.views import Record
from earwitness.wording import merge_wording


def merge(
    name: ProjectName,
    kind: Annotated[choices.Named, Argument(help="What the two are.")],
    old: Annotated[str, Argument(help="The one that goes. Its name stays as an alias.")],
    into: Annotated[str, Argument(help="The one that stays.")],
    discard_audio: Annotated[
        bool, Option("--discard-audio", help="Merge clips whose audio differs, and keep only that of INTO.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Make one of two annotators, tags or clips. It first shows what would change."""
    with opened(name, url) as project:
        call = partial(project.merge, kind, old, into, discard_audio=discard_audio)
        previewed(call, _merged, "Merge them, for good?", dry_run, yes, as_json)


def accept_matches(
    name: ProjectName,
    cause: Annotated[choices.Mendable | None, Option(help="Only the names that differ in this way.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Give votes without audio the names of the recordings that `status` suggests for them."""
    with opened(name, url) as project:
        previewed(
            partial(project.clips.accept_matches, cause), _accepted, "Accept them?", dry_run, yes, as_json
        )


def _accepted(result: Record) -> None:
    say(f"{count(result['accepted'], 'clip')} {'would get' if result['dry_run'] else 'got'} audio.", "bold")
    for each in result["pairs"]:
        say(f"  {each['name']} becomes {each['similar']}", "dim")
    if result["annotations"]["combined"] or result["gold"]["combined"] or result["notes"]:
        _changes(result)
    if result["left"]:
        say(
            f"Left for `earwitness merge`: {count(result['left'], 'clip')}. {merge_wording.WHY_LEFT}",
            "yellow",
        )
    for each in result["left_pairs"]:
        say(f"  {each['name']} looks like {each['similar']}", "dim")


def _merged(result: Record) -> None:
    what = f"{result['kind']} {result['name']!r} into {result['into']!r}"
    say(f"Merging {what} would do this:" if result["dry_run"] else f"Merged {what}.", "bold")
    _changes(result)


def _changes(result: Record) -> None:
    for label, value in merge_wording.counts(result):
        say(f"  {label}: {value}")
    if result["annotations"]["combined"] or result["gold"]["combined"]:
        say(result["rule"])
    if rows := merge_wording.examples(result):
        table(merge_wording.EXAMPLE_COLUMNS, rows)
    for note in result["notes"]:
        say(note, "yellow")
