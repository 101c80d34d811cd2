"""Commands that show the consensus's timed events, and settle them."""

from typing import Annotated

from typer import Argument, Option

from earwitness.cli.arguments import Json, Limit, ProjectName, Run, Url
from earwitness.cli.session import command, current_run, opened
from earwitness.cli.terminal import rows_wanted, say, show
from earwitness.cli.views import events as views
from earwitness.errors import InvalidInput

Event = tuple[str, float, float] | None
SHAPE = "TAG START END"


def events(
    name: ProjectName,
    clip: Annotated[str | None, Argument(help="Only this recording or segment.")] = None,
    doubtful: Annotated[
        bool, Option("--doubtful", help="List the least certain of all, for review.")
    ] = False,
    threshold: Annotated[float | None, Option(help="The least probability.", show_default="0.5")] = None,
    limit: Limit = None,
    run: Run = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Show the events that the timed marks agree on."""
    if doubtful and (clip or threshold is not None):
        raise InvalidInput("--doubtful is about all events. Leave out the clip and --threshold.")
    wanted = rows_wanted(limit, as_json)
    with opened(name, url) as project:
        run = current_run(project, run)
        if doubtful:
            found = project.events.review(consensus=run, limit=wanted)
        else:
            found = project.events.list(clip=clip, threshold=threshold, consensus=run, limit=wanted)
    show(found, as_json, views.events)
    if len(found) == wanted and not as_json:
        say(
            f"The first {wanted:,}. For all, pass --limit 0 or run: {command('export', name)} events",
            "dim",
        )


def rule_event(
    name: ProjectName,
    clip: Annotated[str | None, Argument(help="The recording or segment.")] = None,
    accept: Annotated[Event, Option(metavar=SHAPE, help="An event that is there, in seconds.")] = None,
    reject: Annotated[Event, Option(metavar=SHAPE, help="One that is not. Give both to move one.")] = None,
    undo: Annotated[int | None, Option(metavar="RULING", help="Take back the ruling with this id.")] = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Accept, reject, move or add an event. With no option, list the rulings."""
    if (accept or reject) and (clip is None or undo is not None):
        raise InvalidInput("Name the clip with --accept or --reject, or pass --undo alone.")
    event, rejected = (
        dict(zip(("tag", "start", "end"), each, strict=True)) if each else None for each in (accept, reject)
    )
    with opened(name, url) as project:
        if undo is not None:
            project.event_rulings.undo(undo)
            return show({"undone": undo}, as_json, lambda _: say(f"Took back ruling {undo}."))
        if clip and (event or rejected):
            made = project.event_rulings.make(clip, event=event, rejected=rejected)
            return show(made, as_json, lambda _: views.rulings([made]))
        return show(project.event_rulings.list(clip=clip), as_json, views.rulings)
