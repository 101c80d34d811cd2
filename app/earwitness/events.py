"""Timed events from a recording's window scores."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from earwitness.replies import Event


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
