"""A prediction's timed events at any thresholds, from its candidates or else from its window scores."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from earwitness.replies import Event

Candidates = dict[str, list[tuple[float, float, float]]]  # by tag: start, end and score
LEAST_SCORE = 0.02  # a candidate is kept from this score, or from its tag's threshold if that is lower


def events_at(timeline: Mapping[str, Any], thresholds: Mapping[str, float], single: bool) -> list[Event]:
    """Return the events of a stored timeline, for the tags that `thresholds` has.

    A candidate's edges do not depend on the threshold. Under single choice, the timeline's `first`
    tag need not reach its own.
    """
    if (candidates := timeline.get("candidates")) is None:
        found = find_events(timeline["windows"], thresholds, single)
    else:
        found = [
            Event(tag=tag, start=start, end=end, score=score)
            for tag in thresholds
            for start, end, score in candidates.get(tag, [])
        ]
    first = timeline.get("first") if single else None
    kept = (event for event in found if event["tag"] == first or event["score"] >= thresholds[event["tag"]])
    return sorted(kept, key=lambda event: (event["start"], event["end"], event["tag"]))


def summary_of(timeline: Mapping[str, Any], events: Sequence[Event]) -> dict[str, Any]:
    """Return the `tags` that these events give a recording, likeliest first, and every tag's `scores`."""
    windows = timeline["windows"]
    heard = {event["tag"]: event["score"] for event in sorted(events, key=lambda event: event["score"])}
    scores = {tag: max(window["scores"][tag] for window in windows) for tag in windows[0]["scores"]}
    tags = sorted(heard, key=lambda tag: (tag != timeline.get("first"), -heard[tag]))
    return {"tags": tags, "scores": scores | heard}


def find_events(
    windows: Sequence[Mapping[str, Any]], thresholds: Mapping[str, float], single: bool = False
) -> list[Event]:
    """Make an event of each run of windows, in order of time, whose score reaches the tag's threshold.

    Under single choice, a window belongs to its top tag whatever the thresholds are, unless all its scores
    are zero, as they are for plain background.
    """
    events, tops = [], [max(window["scores"].values()) or 1 for window in windows]
    for tag, threshold in thresholds.items():
        scores = [window["scores"][tag] for window in windows]
        needed = tops if single else [threshold] * len(windows)
        for heard, group in groupby(enumerate(scores), key=lambda pair: pair[1] >= needed[pair[0]]):
            if heard:
                run = dict(group)
                start, end = _span(windows, min(run), max(run))
                events.append(Event(tag=tag, start=start, end=end, score=max(run.values())))
    return sorted(events, key=lambda event: (event["start"], event["end"], event["tag"]))


def joined(events: list[Event], gap: float = 0) -> list[Event]:
    """Make one of a tag's events that overlap, or lie at most `gap` seconds apart. Works in place."""
    kept: list[Event] = []
    last: dict[str, Event] = {}
    for event in sorted(events, key=lambda event: (event["start"], event["end"], event["tag"])):
        if (earlier := last.get(event["tag"])) and event["start"] <= earlier["end"] + gap:
            earlier["end"] = max(earlier["end"], event["end"])
            earlier["score"] = max(earlier["score"], event["score"])
        else:
            kept.append(event)
            last[event["tag"]] = event
    return kept


def _span(windows: Sequence[Mapping[str, Any]], first: int, last: int) -> tuple[float, float]:
    """Leave out the ends of a run that only one of its windows covers, and that a quiet window covers too.

    A lone window stays whole, as nothing says in which part of it the sound lies.
    """
    start, end = windows[first]["start"], windows[last]["end"]
    if first < last and first > 0:
        start = max(start, min(windows[first + 1]["start"], windows[first - 1]["end"]))
    if first < last < len(windows) - 1:
        end = min(end, max(windows[last - 1]["end"], windows[last + 1]["start"]))
    return start, end
