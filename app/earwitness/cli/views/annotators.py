"""Whom to trust."""

from collections.abc import Sequence

from earwitness import replies
from earwitness.cli.terminal import Cell, count, figure, plain, say, some, table


def ranked(people: Sequence[replies.Annotator]) -> list[replies.Annotator]:
    """The most competent first, and last those whom the run did not count."""
    return sorted(people, key=lambda one: (one["competence"] is None, -(one["competence"] or 0), one["name"]))


def annotators(people: Sequence[replies.Annotator], limit: int | None) -> None:
    """Of too many to show, the best and the worst matter most."""
    rated = [person for person in people if person["competence"] is not None]
    rows: list[Sequence[Cell]] = [
        (
            *(person["name"], person["annotations"], person["competence"]),
            *(person["hit_rate"]["value"], person["false_alarm_rate"]["value"]),
            plain(", ".join(person["flags"]), "red") if person["flags"] else "",
        )
        for person in rated
    ]
    if limit and len(rows) > limit:
        best, hidden = (limit + 1) // 2, len(rows) - limit
        rows[best : best + hidden] = [(plain(f"... {hidden:,} more (--limit 0)", "dim"), *[""] * 5)]
    table(("Annotator", "Answers", "Competence", "Hit rate", "False alarms", "Flags"), rows)
    say("Competence is 1 for someone who is always right, and 0 for someone who guesses.", "dim")
    for flag in sorted({flag for person in people for flag in person["flags"]}):
        names = [person["name"] for person in reversed(people) if flag in person["flags"]]
        say(f"Flagged as {flag} ({len(names):,}): {some(names, 8)}", "yellow")
    if excluded := [person["name"] for person in people if person["excluded"]]:
        say(f"Left out ({len(excluded):,}): {some(excluded, 8)}", "yellow")
    if unrated := [one["name"] for one in people if one["competence"] is None and not one["excluded"]]:
        say(f"Not rated in this run ({len(unrated):,}): {some(unrated, 8)}")


def changed(people: Sequence[replies.AnnotatorReport]) -> None:
    for person in people:
        say(_left_out(person) if person["excluded"] else f"The answers of {person['name']} count.")


def _left_out(person: replies.AnnotatorReport) -> str:
    dropped = f" That leaves {count(person['dropped_clips'], 'clip')} of theirs with no vote and no label."
    return f"The answers of {person['name']} are left out.{dropped if person['dropped_clips'] else ''}"


def annotator(person: replies.AnnotatorReport) -> None:
    if person["excluded"]:
        say(_left_out(person), "yellow")
    flags = f" Flagged as {some(person['flags'])}." if person["flags"] else ""
    answers = count(person["annotations"], "answer")
    say(f"{person['name']}: {answers}, competence {figure(person['competence'])}.{flags}", "bold")
    table(
        ("Tag", "Hit rate (90%)", "Hits", "False alarms (90%)", "Alarms"),
        (
            (tag, *_rate(rates["hit_rate"]), *_rate(rates["false_alarm_rate"]))
            for tag, rates in person["tags"].items()
        ),
    )
    if person["mistakes"]:
        say()
        say("Likeliest mistakes", "bold")
        table(
            ("Clip", "Tag", "Said", "Chance that it is wrong"),
            (
                (m["clip"], m["tag"], "yes" if m["vote"] else "no", m["probability"])
                for m in person["mistakes"]
            ),
        )


def _rate(rate: replies.Rate) -> tuple[str, str]:
    if rate["value"] is None:
        return "-", "no cases"
    interval = f"{figure(rate['value'])} ({figure(rate['low'])} to {figure(rate['high'])})"
    return interval, f"{rate['count']:z.1f} of {rate['of']:z.1f}"
