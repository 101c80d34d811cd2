"""Timed events, and how well people mark them."""

from collections.abc import Sequence

from earwitness import replies
from earwitness.cli.terminal import count, figure, say, table


def events(found: Sequence[replies.ConsensusEvent]) -> None:
    if not found:
        say("There are no such events.")
    table(
        ("Clip", "Start", "End", "Tag", "Band", "Probability"),
        ((e["clip"], e["start"], e["end"], e["tag"], _band(e), e["probability"]) for e in found),
    )


def _band(mark: replies.Mark) -> str:
    return f"{mark.get('low', 0):,.0f} to {mark['high']:,.0f} Hz" if "high" in mark else ""


def rulings(found: Sequence[replies.EventRuling]) -> None:
    def words(mark: replies.Mark | None) -> str:
        return f"{mark['tag']}, {mark['start']:.10g} to {mark['end']:.10g} s" if mark else ""

    if not found:
        say("No event has been ruled on.")
    table(
        ("Ruling", "Clip", "Accepted", "Rejected"),
        ((each["id"], each["clip"], words(each["event"]), words(each["rejected"])) for each in found),
    )


def on_gold(score: replies.EventScore | None) -> None:
    if score:
        say(f"Without seeing the timed gold, the consensus {_scored(score)}")


def _scored(score: replies.EventScore) -> str:
    edges = "" if score["edge_error"] is None else f", edges {score['edge_error']:.2f} s off"
    return (
        f"found {score['matched']:,} of its {count(score['true'], 'event')}, with "
        f"{score['found'] - score['matched']:,} that match none (F1 {figure(score['f1'])}{edges})."
    )


def markers(people: Sequence[replies.Annotator]) -> None:
    if not (rated := [(person["name"], person["events"]) for person in people if "events" in person]):
        return
    say()
    table(
        ("Annotator", "Marks", "Events found", "Invented", "Wrong tag", "Late (s)", "Wide (s)", "F1 on gold"),
        (
            (
                *(name, own["marks"], own["hit_rate"]["value"], own["invented"]["value"]),
                *(own["confused"]["value"], own["lag"]["value"], own["margin"]["value"]),
                own["gold"]["f1"] if own["gold"] else "",
            )
            for name, own in rated
        ),
    )
    say(
        "Invented is the share of marks with no event behind them. Below 0, marks are early or narrow.", "dim"
    )


def marker(own: replies.EventRating) -> None:
    say(f"They made {count(own['marks'], 'mark')} in {figure(own['hours'])} hours of audio.")
    if own["gold"]:
        say(f"On timed gold they {_scored(own['gold'])}")
    rows = (
        ("Share of events found", own["hit_rate"]),
        ("Share of those with the wrong tag", own["confused"]),
        ("Share of marks invented", own["invented"]),
        ("Inventions an hour", own["inventions_per_hour"]),
        ("Late by (s)", own["lag"]),
        ("Wide by, on each side (s)", own["margin"]),
        ("Scatter of an edge (s)", own["scatter"]),
    )
    table(
        ("On events", "Estimate", "90% interval"),
        ((title, each["value"], f"{figure(each['low'])} to {figure(each['high'])}") for title, each in rows),
    )
