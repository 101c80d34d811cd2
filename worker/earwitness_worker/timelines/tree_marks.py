"""Timed marks where the tags form a tree: a mark of a child is a mark of its parent."""

import numpy as np
from numpy.typing import NDArray

from earwitness.tag_tree import Tree
from earwitness.timeline import ACCEPTED, GOLD, Timeline, rows_of
from earwitness_worker.consensus import NO, NOT_ASKED, Votes
from earwitness_worker.consensus.arrays import Bools, Integers, Marks
from earwitness_worker.consensus.events import Spans
from earwitness_worker.consensus.events.spans import overlaps

SAME_SOUND = 0.5  # the share of their union that two marks by one person have in common


def lifted(line: Timeline, votes: Votes, gold: Marks) -> Timeline:
    """`votes` are under their tree, and `gold` is as that implies. The line has its derived votes."""
    tree, marks = votes.tree, line.marks
    if votes.asked is None:
        return line
    for tags in tree.levels(votes.n_tags)[1:]:
        marks = _with_copies(marks, tree, tags)
    marks = np.sort(marks, order=marks.dtype.names)
    theirs, golden = marks[marks["annotator"] >= 0], marks[marks["annotator"] == GOLD]
    rows = rows_of(votes.clip, votes.annotator, theirs)
    heard = _heard(tree.raised(line.heard), tree, votes.answer, rows, theirs["column"])
    followed = line.derived | (~votes.asked & tree.handed_down(tree.raised(line.derived)))
    return line._replace(
        marks=marks,
        heard=heard,
        derived=followed & ~heard & (votes.answer != NOT_ASKED),
        # Gold that has all of a child's events need not have all of its parent's.
        gold_heard=_heard(line.gold_heard, tree, gold, golden["clip"], golden["column"]),
    )


def _heard(listened: Bools, tree: Tree, votes: Marks, rows: Integers, columns: Integers) -> Bools:
    """A yes is timed only where a mark says when."""
    marked = np.zeros_like(listened)
    marked[rows, columns] = True
    return np.asarray((listened & marked) | (tree.handed_down(listened & (votes == NO)) & (votes == NO)))


def _with_copies(marks: NDArray[np.void], tree: Tree, parents: list[int]) -> NDArray[np.void]:
    """Copy the children's marks to these parents, once for each sound. A rejection says nothing of them."""
    children = [child for parent in parents for child in tree.children[parent]]
    copies = marks[np.isin(marks["column"], children) & (marks["annotator"] >= ACCEPTED)]
    copies["column"] = [tree.parent[child] for child in copies["column"].tolist()]
    own = np.isin(marks["column"], parents)
    both = np.concatenate([marks[own], copies])
    lanes = np.unique(both[["recording", "clip", "annotator", "column"]], return_inverse=True)[1]
    spans = Spans.of(lanes, both["start"], both["end"], both["column"], both["low"], both["high"])
    earlier, later, share = overlaps(spans, spans)
    repeats = later[(earlier < later) & (later >= own.sum()) & (share >= SAME_SOUND)]
    return np.concatenate([marks[~own], np.delete(both, repeats)])
