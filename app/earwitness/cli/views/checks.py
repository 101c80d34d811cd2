"""Checks, thresholds and similar segments."""

from collections.abc import Sequence
from typing import Any

from earwitness import replies
from earwitness.cli.session import command
from earwitness.cli.terminal import count, figure, say, some, table


def checks(found: Sequence[replies.CheckSummary], project: str) -> None:
    if not found:
        say(f"There are no checks. Next: {command('check', project)}")
    table(
        ("Check", "Model", "Recordings", "Drawn", "Judged"),
        (
            (str(one["id"]), str(one["model"]), one["recordings"], one["drawn"], one["judged"])
            for one in found
        ),
    )


def check(found: replies.Check, project: str, page: str, surely: bool = False) -> None:
    say(f"Check {found['id']}: model {found['model']} on {count(found['recordings'], 'recording')}.", "bold")
    if found["left_out"]:
        say(f"Left out {count(found['left_out'], 'detection')} in audio that the model learned from.")
    wanted, rows = found["wanted_precision"], list[Any]()
    for tag, one in found["tags"].items():
        point = one["surely_reaching" if surely else "reaching"]
        counts = one["detections"], one["drawn"], one["right"], one["wrong"]
        advice = (
            (figure(point["threshold"], 3), point["detections"], _interval(point["precision"]))
            if point
            else ("",) * 3
        )
        rows.append((tag, one["threshold"], *counts, _interval(one["precision"]), *advice))
    sample = "Tag", "From score", "Detections", "Drawn", "Right", "Wrong", "Precision (90%)"
    table((*sample, f"Threshold for {wanted:g}", "Kept", "Their precision"), rows)
    if found["judged"] < found["drawn"]:
        say(f"Judge the remaining {found['drawn'] - found['judged']:,} at {page}/checks/{found['id']}")
    if any(row[-1] for row in rows):
        options = f"--precision {wanted:g}{' --surely' * surely} --apply"
        say(f"To use these thresholds: {command('checks', project)} {found['id']} {options}", "dim")


def _interval(one: replies.Interval) -> str:
    return (
        ""
        if one["value"] is None
        else f"{figure(one['value'])} ({figure(one['low'])} to {figure(one['high'])})"
    )


def detections(found: Sequence[replies.Detection]) -> None:
    table(
        ("Detection", "Recording", "Start", "End", "Tag", "Score", "Verdict"),
        (
            (str(e["id"]), e["recording"], e["start"], e["end"], e["tag"], e["score"], e["verdict"] or "")
            for e in found
        ),
    )


def applied(found: replies.Applied) -> None:
    table(
        ("Tag", f"Model {found['model']}'s new threshold"),
        ((tag, figure(value, 3)) for tag, value in found["thresholds"].items()),
    )
    if found["unreached"]:
        say(f"Unchanged, as no threshold is shown to reach it: {some(found['unreached'])}.", "yellow")


def thresholds(model: replies.Model) -> None:
    table(
        ("Tag", f"Model {model['id']}'s threshold", "As trained"),
        (
            (tag, figure(value, 3), figure(model["trained_thresholds"][tag], 3))
            for tag, value in model["thresholds"].items()
        ),
    )


def similar(found: replies.Similar) -> None:
    table(
        ("Recording", "Start", "End", "Similarity"),
        ((one["recording"], one["start"], one["end"], one["similarity"]) for one in found["items"]),
    )
    say(f"Compared {count(found['searched'], 'segment')} with {found['backbone']}.", "dim")
    if found["unreadable"]:
        say(f"The audio of {count(found['unreadable'], 'clip')} could not be read.", "yellow")
