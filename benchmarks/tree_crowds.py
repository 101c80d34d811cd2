"""Campaigns whose tags form a tree: SONYC's, and simulated ones whose truth is known."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.consensus_data import sonyc
from earwitness.tag_tree import Tree
from earwitness_worker.consensus import NOT_ASKED, Votes
from earwitness_worker.consensus.arrays import Marks, logit, sigmoid

SONYC_KINDS = (3, 4, 1, 3, 4, 3, 4, 1)  # how many fine tags each coarse one has


@dataclass(frozen=True)
class Shape:
    kinds: tuple[int, ...] = (6, 3)  # the number of top tags, and then of each tag's children, by level
    clips: int = 1500
    annotators: int = 60
    per_clip: int = 3
    hit: float = 0.75
    false_alarm: float = 0.01  # on each tag without children
    cannot_tell: float = 0.0  # the chance of stopping a level short, for a usual annotator
    mixup: float = 0.15  # of taking a sound for its sibling
    unlisted: float = 0.0  # of a sound that is none of its tag's children
    asking: str = "paths"  # see `simulate`


SHAPES = {
    "two levels": Shape(),
    "two levels, can't tell": Shape(cannot_tell=0.3),
    "mostly can't tell": Shape(cannot_tell=0.6, per_clip=5),
    "three levels": Shape(kinds=(3, 3, 2)),
    "three levels, can't tell": Shape(kinds=(3, 3, 2), cannot_tell=0.2, per_clip=5),
    "five levels, can't tell": Shape(kinds=(2, 2, 2, 2, 2), cannot_tell=0.1, false_alarm=0.004),
    "twelve kinds each": Shape(kinds=(3, 12), cannot_tell=0.2, false_alarm=0.004),
    "unlisted kinds": Shape(unlisted=0.4),
    "unlisted kinds, can't tell": Shape(unlisted=0.3, cannot_tell=0.2, per_clip=5),
    "no mix-ups": Shape(mixup=0),
    "good annotators": Shape(hit=0.95, false_alarm=0.002, mixup=0.03, cannot_tell=0.05),
    "poor annotators": Shape(hit=0.6, false_alarm=0.03, mixup=0.3, cannot_tell=0.2, per_clip=7),
    "one answer a clip": Shape(per_clip=1, hit=0.9, cannot_tell=0.1),
    "60 clips": Shape(clips=60, annotators=6, cannot_tell=0.2),
    "only the finest ticked": Shape(cannot_tell=0.2, asking="finest"),
    "parents added later": Shape(asking="leaves"),
    "one level each": Shape(per_clip=6, asking="levels"),
    "some kinds each": Shape(per_clip=6, asking="some"),
    "each tag judged alone": Shape(asking="alone"),
}


def simulate(shape: Shape, seed: int) -> tuple[Votes, Marks, Tree]:
    """Annotators hear sounds, which are tags without children, and name each as closely as they can.

    They tick whole `paths`, or only the `finest` tag. They may be asked only about the `leaves`, about one of
    the `levels`, or about `some` leaves. Or they judge each tag `alone`, with errors of its own.
    """
    rng, levels, links = np.random.default_rng(seed), [np.arange(shape.kinds[0])], []
    for kinds in shape.kinds[1:]:
        levels.append(levels[-1][-1] + 1 + np.arange(len(levels[-1]) * kinds))
        links += zip(levels[-1].tolist(), levels[-2].repeat(kinds).tolist(), strict=True)
    tree, leaves, tags = Tree(tuple(links)), levels[-1], levels[-1][-1] + 1
    parent = np.array([tree.parent.get(tag, tag) for tag in range(tags)])
    prevalence = np.zeros(tags)
    prevalence[leaves] = (1.5 * rng.dirichlet(np.full(len(leaves), 1.5))).clip(0, 0.5)
    np.add.at(prevalence, parent[leaves], prevalence[leaves] * shape.unlisted / (1 - shape.unlisted))
    sounds = rng.random((shape.clips, tags)) < prevalence
    truth, loudness = tree.raised(sounds), rng.normal(0, 0.8, sounds.shape)

    clip = np.arange(shape.clips).repeat(shape.per_clip)
    who = np.sort(rng.random((shape.clips, shape.annotators)).argsort()[:, : shape.per_clip]).ravel()

    def rates(usual: float, spread: float = 0.7) -> np.ndarray:
        own = rng.normal(0, spread, (shape.annotators, 1)) + rng.normal(0, 0.3, (shape.annotators, tags))
        return (logit(np.array(usual)) + own + rng.normal(0, 0.4, tags))[who]

    alone = shape.asking == "alone"
    heard = sigmoid(rates(shape.hit) + loudness[clip])
    invented = sigmoid(rates(shape.false_alarm * (1 + 2 * alone))) * (alone | np.isin(range(tags), leaves))
    ticks = rng.random(heard.shape) < np.where((truth if alone else sounds)[clip], heard, invented)
    if not alone:
        row, tag = np.nonzero(ticks)
        mixed = np.isin(tag, leaves) & (rng.random(len(row)) < sigmoid(rates(shape.mixup))[row, tag])
        sibling = tag - (tag - leaves[0]) % shape.kinds[-1] + rng.integers(shape.kinds[-1], size=len(row))
        tag, unsure = np.where(mixed, sibling, tag), sigmoid(rates(shape.cannot_tell, 1))[row, tag]
        for _ in shape.kinds[1:]:
            tag = np.where(rng.random(len(row)) < unsure, parent[tag], tag)
        ticks[:] = False
        ticks[row, tag] = True
        ticks = ticks if shape.asking == "finest" else tree.raised(ticks)
    is_leaf = np.isin(range(tags), leaves)
    asked = {
        "leaves": is_leaf,
        "levels": is_leaf == (who[:, None] % 2),
        "some": np.where(who[:, None] % 3, is_leaf & (rng.random(ticks.shape) < 0.6), ~is_leaf),
    }.get(shape.asking, True)
    answer = np.where(asked, ticks, NOT_ASKED).astype(np.int8)
    return Votes(clip, who, answer, shape.clips, shape.annotators), truth.astype(np.int8), tree


def sonyc_together(data: Path) -> tuple[Votes, Marks, Tree]:
    """The coarse tags, and then the fine ones."""
    (coarse, coarse_gold), (fine, fine_gold) = sonyc(data, "coarse"), sonyc(data, "fine")
    parents = np.arange(coarse.n_tags).repeat(SONYC_KINDS).tolist()
    tree = Tree(tuple(enumerate(parents, coarse.n_tags)))
    votes = replace(coarse, answer=np.hstack([coarse.answer, fine.answer]))
    return votes, np.hstack([coarse_gold, fine_gold]), tree
