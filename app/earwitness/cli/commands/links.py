"""Commands that invite annotators, and watch over them."""

from typing import Annotated, Any

from typer import Argument, Option

from earwitness.cli.arguments import Json, Limit, ProjectName, Url
from earwitness.cli.session import opened
from earwitness.cli.terminal import figure, note, rows_wanted, say, show, some, table
from earwitness.cli.views import Record
from earwitness.errors import InvalidInput

Places = Annotated[int | None, Option(min=1, help="How many may join an open link.", show_default="100")]
Days = Annotated[float | None, Option(help="Let the link expire after this long.")]


def invite(
    name: ProjectName,
    annotator: Annotated[str | None, Argument(help="Without one, the link is open to many.")] = None,
    places: Places = None,
    days: Days = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Print a link that lets its holder answer clips. It cannot be shown again."""
    with opened(name, url) as project:
        invited = project.invitations.create(annotator, places=places, days=days)
    show(invited, as_json, lambda _: print(invited["url"]))
    if invited["warning"]:
        note(invited["warning"])


def invitations(
    name: ProjectName,
    number: Annotated[int | None, Argument(help="The invitation to change.")] = None,
    paused: Annotated[bool | None, Option("--pause/--resume", help="For all who use it.")] = None,
    revoke: Annotated[bool, Option("--revoke", help="End it for good. The answers stay.")] = False,
    places: Places = None,
    days: Days = None,
    limit: Limit = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List the invitations, or pause, extend or revoke one."""
    changes = (paused, places, days) != (None, None, None)
    if (number is not None) != (changes + revoke):
        raise InvalidInput("Give an invitation's number, and either --revoke or what to change.")
    with opened(name, url) as project:
        if number is not None and revoke:
            project.invitations.revoke(number)
        elif number is not None:
            project.invitations.change(number, paused=paused, places=places, days=days)
        found = project.invitations.list(limit=rows_wanted(limit, as_json))
    rows = [
        (
            each["id"],
            each["annotator"] or f"open: {each['joined']:,} of {each['places']:,} places taken",
            each["status"],
            (each["expires_at"] or "")[:16].replace("T", " "),
        )
        for each in found
    ]
    header = ("Invitation", "For", "Status", "Expires (UTC)")
    show(found, as_json, lambda _: table(header, rows) if rows else say("There are no invitations."))


def participants(
    name: ProjectName,
    pause: Annotated[str | None, Option(help="Stop this annotator for now.")] = None,
    resume: Annotated[str | None, Option(help="Let this annotator go on.")] = None,
    let_in: Annotated[str | None, Option(help="Let this annotator work, whatever their test.")] = None,
    limit: Limit = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Show who is answering through links, how much and how well."""
    with opened(name, url) as project:
        for who, paused, passed in ((pause, True, None), (resume, False, None), (let_in, None, True)):
            if who is not None:
                project.participants.change(who, paused=paused, passed=passed)
        found = project.participants.list(limit=rows_wanted(limit, as_json))
    rows = [
        (
            each["annotator"],
            ", ".join([each["status"], *each["flags"]]),
            each["answers"],
            each["cannot_tell"],
            f"{each['practice_right']}/{each['practice']}",
            f"{each['gold_right']}/{each['gold']}",
            figure(each["competence"]),
        )
        for each in found
    ]
    header = ("Annotator", "Status", "Answers", "Can't tell", "First round", "Gold", "Competence")
    show(found, as_json, lambda _: table(header, rows) if rows else say("Nobody has been invited or joined."))


def briefing(
    name: ProjectName,
    instructions: Annotated[str | None, Option(help="What annotators read first.")] = None,
    practice: Annotated[int | None, Option(min=0, help="The gold clips in a first round.")] = None,
    pass_mark: Annotated[float | None, Option(min=0, max=1, help="The share of those to get right.")] = None,
    gold_share: Annotated[float | None, Option(min=0, max=0.5, help="The share of hidden gold.")] = None,
    clips_each: Annotated[int | None, Option(min=0, help="Clips for one person; 0 is no limit.")] = None,
    answers_per_minute: Annotated[int | None, Option(min=1, help="The most, for one person.")] = None,
    completion_code: Annotated[str | None, Option(help="With '', each person gets their own.")] = None,
    round: Annotated[str | None, Option(help="The round in which answers are stored.")] = None,
    timed: Annotated[bool | None, Option("--events/--tags", help="What annotators give.")] = None,
    sample_rate: Annotated[int | None, Option(help="The rate at which all clips are sent.")] = None,
    example: Annotated[
        list[str] | None, Option(metavar="TAG=CLIP", help="Repeat it for more. TAG= removes a tag's.")
    ] = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Show or change what those who answer through a link are told and asked."""
    given = {
        **{"instructions": instructions, "practice": practice, "pass_mark": pass_mark, "round": round},
        **{"gold_share": gold_share, "answers_per_minute": answers_per_minute, "timed": timed},
        **{"completion_code": completion_code, "sample_rate": sample_rate},
    }
    changes: Any = {field: value for field, value in given.items() if value is not None}
    if clips_each is not None:
        changes["clips_each"] = clips_each or None
    for tag, equals, clip in (each.partition("=") for each in example or []):
        if not equals:
            raise InvalidInput(f"--example takes a tag and a clip, as in --example '{tag}=site1/a.wav'.")
        changes.setdefault("examples", {}).setdefault(tag, []).extend([clip] if clip else [])
    with opened(name, url) as project:
        found = project.briefing.change(**changes) if changes else project.briefing.get()
    show(found, as_json, _briefing)


def _briefing(found: Record) -> None:
    first_round = f"{some(found['practice'])}; {found['pass_mark']:.0%} to pass"
    say(f"Instructions: {found['instructions'] or 'none'}")
    say(f"First round: {first_round if found['practice'] else 'none'}")
    say(f"Then: {found['clips_each'] or 'any number of'} clips each, {found['gold_share']:.0%} of them gold")
    say(f"Completion code: {found['completion_code'] or 'one for each person'}")
    say(f"At most {found['answers_per_minute']} answers a minute, in the round: {found['round'] or 'none'}")
    for tag, clips in found["examples"].items():
        say(f"Examples of {tag}: {some(clips)}")
    if found["warning"]:
        note(found["warning"])
