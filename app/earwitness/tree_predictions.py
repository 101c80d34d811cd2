"""Predictions where the tags form a tree: to hear a child is to hear its parent."""

from collections.abc import Mapping
from typing import Any

from earwitness.events import events_at, joined
from earwitness.replies import Event
from earwitness.tag_tree import Tree


class Lifting:
    """Adjusts what a model said of each tag alone. `thresholds` has the tags that are wanted."""

    def __init__(self, parents: Mapping[str, str], thresholds: Mapping[str, float]) -> None:
        names = list({**dict.fromkeys(parents), **dict.fromkeys(parents.values())})
        tree, self._thresholds = Tree.of(names, parents), thresholds
        self._below = {  # from the bottom up
            names[parent]: [names[each] for each in tree.descendants(parent)]
            for parent in reversed(tree.children)
            if names[parent] in thresholds
        }

    def scores(self, scores: dict[str, float]) -> dict[str, float]:
        return scores | {
            parent: max(scores[tag] for tag in (parent, *below)) for parent, below in self._below.items()
        }

    def summary(self, heard: dict[str, Any]) -> dict[str, Any]:
        """A parent is given with any child, and where a child's score reaches the parent's threshold."""
        if not self._below:
            return heard
        own, scores, given = heard["scores"], self.scores(heard["scores"]), set(heard["tags"])
        for parent, below in self._below.items():
            if any(tag in given or own[tag] >= self._thresholds[parent] for tag in below):
                given.add(parent)
        # Among equal scores the most specific tag comes first.
        tags = [*(tag for tag in scores if tag not in self._below), *self._below]
        ranked = sorted((tag for tag in tags if tag in given), key=lambda tag: -scores[tag])
        return heard | {"scores": scores, "tags": ranked}

    def gives(self, heard: dict[str, Any], tag: str) -> bool:
        """Only a parent needs the whole summary worked out."""
        return tag in (self.summary(heard) if tag in self._below else heard)["tags"]

    def events(self, events: list[Event], timeline: Mapping[str, Any]) -> list[Event]:
        """By the same rule, a parent's events take in its descendants'."""
        if not self._below:
            return events
        by_tag: dict[str, list[Event]] = {}
        for event in events:
            by_tag.setdefault(event["tag"], []).append(event)
        for parent, below in self._below.items():
            faint = events_at(timeline, dict.fromkeys(below, self._thresholds[parent]), single=False)
            found = [*faint, *(event for tag in (parent, *below) for event in by_tag.get(tag, []))]
            by_tag[parent] = joined([{**event, "tag": parent} for event in found])
        lifted = (event for found in by_tag.values() for event in found)
        return sorted(lifted, key=lambda event: (event["start"], event["end"], event["tag"]))

    def prediction(self, found: dict[str, Any]) -> dict[str, Any]:
        """Take a summary with its timeline, if it has one."""
        if not (self._below and found.get("windows")):
            return self.summary(found)
        windows = [window | {"scores": self.scores(window["scores"])} for window in found["windows"]]
        return self.summary(found) | {"windows": windows, "events": self.events(found["events"], found)}
