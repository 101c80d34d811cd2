"""Which tags are kinds of which, and what follows from that for arrays with a column per tag."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from earwitness.answers import NO, NOT_ASKED, YES, VoteArray
from earwitness.errors import InvalidInput

MOST_LEVELS = 32  # a full Linnaean classification has about twenty ranks
NO_TREE_FOR_ONE_CHOICE = "Under single choice the tags exclude each other, so none is a kind of another."

Array = TypeVar("Array", bound=NDArray[Any])


@dataclass(frozen=True)
class Tree:
    """Tags are column numbers. A tree is false where no tag has a parent, and then changes no array."""

    links: tuple[tuple[int, int], ...] = ()  # (child, parent), a parent's own link before its children's

    @classmethod
    def of(cls, names: Sequence[str], parents: Mapping[str, str]) -> Self:
        """Refuse cycles and absurd depth. A tag whose parent is not in `names` goes to its next ancestor."""
        columns, links = {name: column for column, name in enumerate(names)}, []
        for child in parents:
            above = [columns[name] for name in _ancestors(child, parents) if name in columns]
            if above and child in columns:
                links.append((len(above), columns[child], above[0]))
        return cls(tuple((child, parent) for _, child, parent in sorted(links)))

    def __bool__(self) -> bool:
        return bool(self.links)

    @cached_property
    def parent(self) -> dict[int, int]:
        return dict(self.links)

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """Of each tag that has any, from the top down."""
        found: dict[int, list[int]] = {}
        for child, parent in self.links:
            found.setdefault(parent, []).append(child)
        return found

    def named(self, names: Sequence[str]) -> dict[str, str]:
        return {names[child]: names[parent] for child, parent in sorted(self.links)}

    def ancestors(self, tag: int) -> list[int]:
        """The nearest first."""
        return [self.parent[tag], *self.ancestors(self.parent[tag])] if tag in self.parent else []

    def descendants(self, tag: int) -> list[int]:
        return [each for child in self.children.get(tag, []) for each in (child, *self.descendants(child))]

    def levels(self, tags: int) -> list[list[int]]:
        """Group all tags by height, those without children first. No group has a tag and its ancestor."""
        height = [0] * tags
        for child, parent in reversed(self.links):
            height[parent] = max(height[parent], height[child] + 1)
        return [[tag for tag in range(tags) if height[tag] == level] for level in range(max(height) + 1)]

    def raised(self, values: Array) -> Array:
        """Give each parent the highest value among it and its descendants. NaN is the lowest."""
        return self._passed(values, np.fmax, ((parent, child) for child, parent in reversed(self.links)))

    def handed_down(self, values: Array) -> Array:
        """Give each child the highest value among it and its ancestors."""
        return self._passed(values, np.fmax, self.links)

    def implied(self, votes: VoteArray) -> VoteArray:
        """A tick is a tick on every ancestor, even an unticked one. Any other no is a no on all below."""
        if not self:
            return votes
        ticked = self.raised(votes == YES)
        denied = self.handed_down((votes == NO) & ~ticked)
        return np.where(ticked, np.int8(YES), np.where(denied, np.int8(NO), np.int8(NOT_ASKED)))

    def counted(self, votes: VoteArray) -> VoteArray:
        """Return annotators' (answers, tags) votes as they count: as `implied`, with two more rules.

        Whoever ticks a parent and none of its children may be unable to tell which, and abstains on them.
        Whoever was asked only about the children, and ticks none, has a no on the parent. Or else a parent
        that was added later would have nothing but ticks.
        """
        if not self:
            return votes
        by_tag = self.implied(votes).T.copy()
        for parent, children in reversed(self.children.items()):
            by_tag[parent] = np.maximum(by_tag[parent], np.minimum(by_tag[children].max(0), NO))
        for parent, children in self.children.items():
            abstains = (by_tag[parent] != NO) & (by_tag[children].max(0) != YES)
            by_tag[children] = np.where(abstains, NOT_ASKED, by_tag[children])
        return by_tag.T.copy()

    def _passed(self, values: Array, join: np.ufunc, steps: Iterable[tuple[int, int]]) -> Array:
        if not self:
            return values
        by_tag = np.moveaxis(values, -1, 0).copy()  # so that each step reads two runs of memory
        for to, source in steps:
            by_tag[to] = join(by_tag[to], by_tag[source])
        result: Any = np.moveaxis(by_tag, 0, -1).copy()
        return result  # type: ignore[no-any-return]


FLAT = Tree()


def _ancestors(tag: str, parents: Mapping[str, str]) -> list[str]:
    line = [tag]
    while line[-1] in parents:
        line.append(parents[line[-1]])
        if line[-1] in line[:-1]:
            circle = ", which is a kind of ".join(map(repr, line[line.index(line[-1]) + 1 :]))
            raise InvalidInput(
                f"A tag cannot be a kind of itself, but {line[-1]!r} would be a kind of {circle}."
            )
        if len(line) > MOST_LEVELS:
            raise InvalidInput(
                f"A tree of tags may have {MOST_LEVELS} levels, and {tag!r} would lie deeper than that."
            )
    return line[1:]
