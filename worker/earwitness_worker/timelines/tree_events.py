"""A consensus of events where the tags form a tree. Every event lies in one of its parent's."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from earwitness.tag_tree import Tree
from earwitness_worker.consensus.arrays import Bools
from earwitness_worker.consensus.events import EventConsensus, Figure, Gold, Marking, Ratings
from earwitness_worker.consensus.events.spans import overlaps

Fit = Callable[[Marking, Gold | None], EventConsensus]


def by_level(fit: Fit, tree: Tree) -> Fit:
    """In one fit, a mark and its copy on the parent would be rivals for the same sound."""

    def fitted(marking: Marking, gold: Gold | None) -> EventConsensus:
        whole = None
        for level in tree.levels(marking.n_tags):
            tags = np.isin(np.arange(marking.n_tags), level)
            known = gold and Gold(*(spans[tags[spans.tag]] for spans in vars(gold).values()))
            part = fit(_only(marking, tags), known)
            part = replace(part, link_mark=np.flatnonzero(tags[marking.marks.tag])[part.link_mark])
            whole = part if whole is None else _joined(whole, part, tags)
        assert whole
        return whole

    return fitted if tree else fit


def nested(found: EventConsensus, tree: Tree) -> EventConsensus:
    """Make each parent's candidate as likely as its children's, and as wide as the accepted ones."""
    if not tree:
        return found
    for parents in tree.levels(len(found.confusions))[1:]:
        found = _nested(found, tree, [child for parent in parents for child in tree.children[parent]])
    for child, parent in tree.links:
        found = _denied(found, child, parent)
    order = found.candidates.order()
    links = np.argsort(order)[found.link_candidate]
    return replace(
        found,
        candidates=found.candidates[order],
        probability=found.probability[order],
        is_gold=found.is_gold[order],
        link_candidate=np.sort(links),
        link_mark=found.link_mark[np.argsort(links, kind="stable")],
    )


def _nested(found: EventConsensus, tree: Tree, children: list[int]) -> EventConsensus:
    rows = np.flatnonzero(np.isin(found.candidates.tag, children) & (found.probability > 0))
    own, chance = found.candidates[rows], found.probability[rows]
    own = replace(own, tag=np.array([tree.parent[tag] for tag in own.tag.tolist()], np.int64))
    spans, above = found.candidates[np.arange(len(found.candidates))], found.probability.copy()
    child, parent, share = overlaps(own, spans)
    # Gold on the child stands even where its parent's event is ruled out.
    usable = (share > 0) & ~(found.is_gold[rows[child]] & found.is_gold[parent] & (above[parent] == 0))
    child, parent, share = child[usable], parent[usable], share[usable]
    order = np.lexsort((-share, above[parent] < 0.5, child))
    best = order[np.unique(child[order], return_index=True)[1]]
    child, parent = child[best], parent[best]
    alone = np.setdiff1d(np.arange(len(own)), child)

    free = ~found.is_gold[parent]
    np.maximum.at(above, parent[free], chance[child[free]])
    accepted = (chance[child] >= 0.5) & (above[parent] >= 0.5)
    held = accepted & ~free & ~found.is_gold[rows[child]]  # gold's edges stay, so the child's give way
    for name, join in (("start", np.minimum), ("end", np.maximum), ("low", np.fmin), ("high", np.fmax)):
        edges = getattr(spans, name)
        moved = accepted & ~held & ~np.isnan(edges[parent])
        join.at(edges, parent[moved], getattr(own, name)[child[moved]])
    inner, outer = rows[child[held]], parent[held]
    spans.start[inner] = np.maximum(spans.start[inner], spans.start[outer])
    spans.end[inner] = np.minimum(spans.end[inner], spans.end[outer])
    return replace(
        found,
        candidates=spans + own[alone],
        probability=np.append(above, chance[alone]),
        is_gold=np.append(found.is_gold, found.is_gold[rows[alone]]),
    )


def _denied(found: EventConsensus, child: int, parent: int) -> EventConsensus:
    """Rule out a child's candidates that meet only ruled-out ones of its parent."""
    spans, is_parent = found.candidates, found.candidates.tag == parent
    ruled_out = (found.is_gold & (found.probability == 0))[is_parent]
    if not ruled_out.any():
        return found
    rows = np.flatnonzero((spans.tag == child) & ~found.is_gold)
    own, other, share = overlaps(replace(spans[rows], tag=np.full(len(rows), parent)), spans[is_parent])
    holds = found.probability[is_parent][other] >= found.probability[rows[own]]
    denied = np.isin(
        np.arange(len(spans)), rows[np.setdiff1d(own[ruled_out[other]], own[holds & (share > 0)])]
    )
    return replace(found, probability=found.probability * ~denied, is_gold=found.is_gold | denied)


def _only(marking: Marking, tags: Bools) -> Marking:
    marks = tags[marking.marks.tag]
    return replace(
        marking, asked=marking.asked & tags, marks=marking.marks[marks], marked_by=marking.marked_by[marks]
    )


def _joined(lower: EventConsensus, upper: EventConsensus, tags: Bools) -> EventConsensus:
    """Annotators are rated on the lowest level at which they marked anything."""
    unrated = (lower.ratings.marks == 0) & (upper.ratings.marks > 0)
    figures = {
        name: _chosen(tags if name == "tag_hit_rate" else unrated, getattr(upper.ratings, name), below)
        for name, below in vars(lower.ratings).items()
    }
    return EventConsensus(
        candidates=lower.candidates + upper.candidates,
        probability=np.append(lower.probability, upper.probability),
        is_gold=np.append(lower.is_gold, upper.is_gold),
        link_candidate=np.append(lower.link_candidate, upper.link_candidate + len(lower.candidates)),
        link_mark=np.append(lower.link_mark, upper.link_mark),
        ratings=Ratings(**figures),
        confusions=lower.confusions + upper.confusions,
        rounds=max(lower.rounds, upper.rounds),
        converged=lower.converged and upper.converged,
        used_audio=lower.used_audio or upper.used_audio,
    )


def _chosen(where: Bools, one: Any, other: Any) -> Any:
    if isinstance(one, Figure):
        return Figure(*(np.where(where, getattr(one, name), value) for name, value in vars(other).items()))
    return np.where(where, one, other)
