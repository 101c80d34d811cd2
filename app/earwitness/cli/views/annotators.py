"""Whom to trust."""

from collections.abc import Sequence
from typing import cast

from earwitness import replies
from earwitness.cli.terminal import Cell, count, figure, plain, say, some, table
from earwitness.cli.views import events
from earwitness.names import alphabetical


def ranked(people: Sequence[replies.Annotator]) -> list[replies.Annotator]:
    """The most competent first, and last those whom the run did not count."""
    return sorted(
        people,
        key=lambda one: (one["competence"] is None, -(one["competence"] or 0), alphabetical(one["name"])),
    )


def annotators(people: Sequence[replies.Annotator], limit: int | None) -> None:
    """Of too many to show, the best and the worst matter most."""
    rated = [person for person in people if person["competence"] is not None]
    rows: list[Sequence[Cell]] = [
        (
            *(person["name"], person["annotations"], person["competence"]),
            *(person["hit_rate"]["value"], person["false_alarm_rate"]["value"]),
            *_gold_and_pace(person),
            plain(", ".join(person["flags"]), "red") if person["flags"] else "",
        )
        for person in rated
    ]
    if limit and len(rows) > limit:
        best, hidden = (limit + 1) // 2, len(rows) - limit
        rows[best : best + hidden] = [(plain(f"... {hidden:,} more (--limit 0)", "dim"), *[""] * 7)]
    table(
        (
            "Annotator",
            "Answers",
            "Competence",
            "Hit rate",
            "False alarms",
            "Right on gold",
            "Faster than the clip",
            "Flags",
        ),
        rows,
    )
    say("Competence is 1 for someone who is always right, and 0 for someone who guesses.", "dim")
    events.markers(
        [*rated[: (limit + 1) // 2], *rated[len(rated) - limit // 2 :]]
        if limit and len(rated) > limit
        else rated
    )
    for flag in sorted({flag for person in people for flag in person["flags"]}):
        names = [person["name"] for person in reversed(people) if flag in person["flags"]]
        say(f"Flagged as {flag} ({len(names):,}): {some(names, 8)}", "yellow")
    flagged = [person for person in reversed(people) if person["evidence"]]
    for person in flagged[:limit]:
        for line in _evidence(person):
            say(f"- {person['name']}, {line}")
    if limit and len(flagged) > limit:
        say(f"... and the evidence on {len(flagged) - limit:,} more (--limit 0)", "dim")
    if excluded := [person["name"] for person in people if person["excluded"]]:
        say(f"Left out ({len(excluded):,}): {some(excluded, 8)}", "yellow")
    if unrated := [one["name"] for one in people if one["competence"] is None and not one["excluded"]]:
        say(f"Not rated in this run ({len(unrated):,}): {some(unrated, 8)}")


def _gold_and_pace(person: replies.Annotator) -> tuple[str, str]:
    pace = person["pace"]
    hasty = f"{pace['faster_than_clip']:,} of {pace['with_audio']:,}" if pace and pace["with_audio"] else ""
    return _right(person["gold"]), hasty


def _right(score: replies.Score | None) -> str:
    return f"{score['accuracy']:.0%} of {score['labels']:,}" if score else ""


def _found(score: replies.Score | None) -> str:
    return f"{score['hits']:,} of {score['hits'] + score['misses']:,}" if score else ""


def _evidence(person: replies.Annotator) -> list[str]:
    group = f" The others: {some(person['copies'], 8)}." if person["copies"] else ""
    return [
        f"{each['flag']}: {each['sentence']}{group * (each['flag'] == 'copying')}"
        for each in person["evidence"]
    ]


def changed(people: Sequence[replies.AnnotatorReport]) -> None:
    for person in people:
        say(_left_out(person) if person["excluded"] else f"The answers of {person['name']} count.")


def _left_out(person: replies.AnnotatorReport) -> str:
    dropped = f" That leaves {count(person['dropped_clips'], 'clip')} of theirs with no vote and no label."
    return f"The answers of {person['name']} are left out.{dropped if person['dropped_clips'] else ''}"


def annotator(person: replies.AnnotatorReport) -> None:
    if person["excluded"]:
        say(_left_out(person), "yellow")
    if found := person.get("left_out"):
        flagged = f"from consensus {found['counted_in']}" if found["counted_in"] else "not checked"
        say(f"The rates are against the others' labels. Flags are {flagged}.", "dim")
        person = cast(replies.AnnotatorReport, {**person, **found})
    flags = f" Flagged as {some(person['flags'])}." if person["flags"] else ""
    answers = count(person["annotations"], "answer")
    say(f"{person['name']}: {answers}, competence {figure(person['competence'])}.{flags}", "bold")
    if "events" in person:
        events.marker(person["events"])
    _conduct(person)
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


def _conduct(person: replies.Annotator) -> None:
    for line in _evidence(person):
        say(line, "yellow")
    if gold := person["gold"]:
        crowd = (
            "" if gold["crowd_accuracy"] is None else f", against the others' {gold['crowd_accuracy']:.0%}"
        )
        say(
            f"On gold they got {_right(gold)} labels right{crowd}. They found {_found(gold)} tags, "
            f"with {count(gold['false_alarms'], 'false alarm')}."
        )
    if pace := person["pace"]:
        hasty = f" {_gold_and_pace(person)[1]} were faster than the clip plays." * bool(pace["with_audio"])
        say(f"Their median answer took {pace['median_seconds']:,.1f} s.{hasty}")
    table(
        (
            "Round",
            "Answers",
            "Agree with the labels",
            "Labelled tags found",
            "Right on gold",
            "Gold tags found",
        ),
        (
            (
                each["round"],
                each["answers"],
                _right(each["consensus"]),
                _found(each["consensus"]),
                _right(each["gold"]),
                _found(each["gold"]),
            )
            for each in person["rounds"]
        ),
    )
    say()


def _rate(rate: replies.Rate) -> tuple[str, str]:
    if rate["value"] is None:
        return "-", "no cases"
    interval = f"{figure(rate['value'])} ({figure(rate['low'])} to {figure(rate['high'])})"
    return interval, f"{rate['count']:z.1f} of {rate['of']:z.1f}"
