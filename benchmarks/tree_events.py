"""The F1 of a consensus of events with a tree of tags and without, on simulated marks."""

from dataclasses import replace

import numpy as np

from benchmarks.events_crowds import Scene, simulate
from earwitness import timeline
from earwitness.tag_tree import FLAT, Tree
from earwitness_worker.consensus import NOT_ASKED, Votes
from earwitness_worker.consensus.events import Marking, Spans, fit_events, score_events
from earwitness_worker.timelines import placing
from earwitness_worker.timelines.tree_events import by_level, nested
from earwitness_worker.timelines.tree_marks import lifted

SCENE = Scene(lengths=(0.4, 1.0, 2.5, 0.7))
PARENT = np.array([4, 4, 5, 5])
TREE = Tree(tuple(enumerate(PARENT.tolist())))


def events(marking: Marking, tags: np.ndarray, tree: Tree) -> Spans:
    """Fit the marks, with these `tags` in place of their own, as a run does."""
    drawn, clips, width = marking.marks, marking.n_clips, PARENT.max() + 1
    order = np.lexsort((marking.annotator, marking.clip))
    clip, who, none = marking.clip[order], marking.annotator[order], np.full(len(tags), np.nan)
    columns = [drawn.clip, drawn.clip, marking.marked_by, tags, drawn.start, drawn.end, none, none]
    marks = np.rec.fromarrays(columns, timeline.MARK).view(np.ndarray)
    answer = np.zeros((len(clip), width), np.int8)
    answer[timeline.rows_of(clip, who, marks), tags] = 1
    votes, heard = Votes(clip, who, answer, clips, marking.n_annotators).under(tree), answer >= 0
    whole, gold = np.ones(clips, bool), np.full((clips, width), NOT_ASKED, np.int8)
    line = timeline.Timeline(
        np.arange(clips), np.zeros(clips), marking.duration, whole, ~whole, heard, ~heard, gold >= 0, marks
    )
    found = by_level(fit_events, tree)(placing.marking_of(lifted(line, votes, gold), votes), None)
    return nested(found, tree).events


def main() -> None:
    print("| Marks with only the parent | Children, flat | With the tree | Parents, flat | With the tree |")
    print("|---|---|---|---|---|")
    for share in (0, 0.2, 0.5):
        scores = np.zeros((3, 2, 2))
        for seed, own in enumerate(scores):
            made = simulate(SCENE, seed)
            tags = made.marking.marks.tag
            tags = np.where(np.random.default_rng(seed).random(len(tags)) < share, PARENT[tags], tags)
            above = replace(made.truth, tag=PARENT[made.truth.tag])
            for way, tree in enumerate((FLAT, TREE)):
                found = events(made.marking, tags, tree)
                for level, truth in enumerate((made.truth, above)):
                    own[level, way] = score_events(found[np.isin(found.tag, truth.tag)], truth).f1
        print(f"| {share:.0%} | {' | '.join(f'{f1:.3f}' for f1 in scores.mean(0).ravel())} |", flush=True)


if __name__ == "__main__":
    main()
