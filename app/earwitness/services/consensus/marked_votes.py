"""What the marks on a recording say of one clip of it, for the explanation of its label."""

from collections.abc import Iterable, Sequence

import numpy as np

from earwitness import replies
from earwitness.answers import NOT_ASKED, YES
from earwitness.tag_tree import Tree
from earwitness.timeline import FOREVER, SLACK, is_enough, reach


def votes(seen: replies.Lanes, tag: str) -> dict[str | None, bool]:
    """Say for each who heard all of the clip whether they marked the tag in it. None is timed gold."""
    length = seen["duration"] or FOREVER
    return {
        lane["annotator"]: _has(lane["marks"], tag, length)
        for lane in seen["lanes"]
        if reach((at["start"], at["end"] or FOREVER) for at in lane["heard"] if tag in at["asked"])
        >= length - SLACK
    }


def counted(seen: replies.Lanes, tags: Sequence[str], tree: Tree, column: int) -> dict[str | None, bool]:
    """The `votes` on one tag, as they count with those on its relatives."""
    people = {lane["annotator"]: row for row, lane in enumerate(seen["lanes"])}
    given, top = np.full((len(people), len(tags)), NOT_ASKED, np.int8), [column, *tree.ancestors(column)][-1]
    for relative in (top, *tree.descendants(top)):
        for name, vote in votes(seen, tags[relative]).items():
            given[people[name], relative] = vote
    said = zip(people, tree.counted(given)[:, column].tolist(), strict=True)
    return {name: vote == YES for name, vote in said if vote != NOT_ASKED}


def gold(seen: replies.Lanes, tag: str) -> bool | None:
    """An accepted event is a yes. A rejected one does not say that there is no other."""
    accepted = (mark for mark in seen["rulings"] if mark["present"])
    return _has(accepted, tag, seen["duration"] or FOREVER) or votes(seen, tag).get(None)


def _has(marks: Iterable[replies.Mark], tag: str, length: float) -> bool:
    spans = ((mark["start"], mark["end"]) for mark in marks if mark["tag"] == tag and mark["start"] < length)
    return any(is_enough(min(end, length) - max(start, 0), end - start, length) for start, end in spans)
