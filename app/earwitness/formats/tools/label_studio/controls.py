"""The values of Label Studio's controls: choices, labelled regions and taxonomies."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from earwitness.answers import NO
from earwitness.errors import InvalidInput
from earwitness.formats.cells.tag_names import NO_TAG_WORDS
from earwitness.formats.cells.verdicts import verdict_of
from earwitness.formats.context import Context
from earwitness.formats.tools.questions import Boxes, Forms
from earwitness.formats.tools.records import identity, objects, parse_json, text_of
from earwitness.formats.tools.regions import Region, Times, times_of
from earwitness.formats.tools.yes_or_no import is_judgement
from earwitness.names import tag_key
from earwitness.tag_tree import MOST_LEVELS

_KINDS = ("choices", "labels", "taxonomy")
_BARE = {"start", "end", "channel"}  # a region that was drawn with no label chosen
Path = tuple[str, ...]


class Result(NamedTuple):
    control: str
    paths: list[Path]  # A plain label is a path of one step.


Mark = tuple[int, Times | None]  # a result's number, and its region


class Results:
    """Numbers the distinct results, of which a large export has few."""

    def __init__(self) -> None:
        self.distinct: list[Result] = []
        self.unread: set[str] = set()  # the controls of other kinds, such as notes and ratings
        self._numbers: dict[bytes, int] = {}

    def of(self, annotation: dict[str, Any]) -> tuple[Mark, ...]:
        """Read an annotation of the JSON export."""
        marks = []
        for result in objects(annotation.get("result"), "`result`"):
            if isinstance(value := result.get("value"), dict) and _is_answer(value):
                marks.append(self._mark(result.get("from_name"), value, result.get("original_length")))
            else:
                self.unread.add(text_of(result.get("from_name") or result.get("type")))
        return tuple(marks)

    def in_cell(self, name: str, cell: str) -> tuple[Mark, ...]:
        """Read a cell of a flat export."""
        value = parse_json(cell, name) if cell.startswith(('{"', "[{", '["', "[[", "[]")) else cell
        values = [item if isinstance(item, dict) else {"choices": [item]} for item in _listed(value)]
        return tuple([self._mark(name, value, value.get("original_length")) for value in values or [{}]])

    def _mark(self, control: Any, value: dict[str, Any], length: Any) -> Mark:
        labels = value.get("choices") or value.get("labels") or value.get("taxonomy")
        if (key := identity([control, labels])) not in self._numbers:
            paths = [tuple(map(text_of, _listed(label))) for label in _listed(labels)]
            self.distinct.append(Result(text_of(control), [path for path in paths if path and path[-1]]))
            self._numbers[key] = len(self._numbers)
        return self._numbers[key], times_of(value, length) if "start" in value else None

    def forms(self, answers: Sequence[Sequence[Mark]], context: Context) -> tuple[Forms, list[Region]]:
        """Return a form for each of the answers, and their regions."""
        answers = self._with_unnamed(answers, context)
        tags = _tags_of({path for result in self.distinct for path in result.paths}, context)
        ticks = [[tag for path in result.paths for tag in tags[path]] for result in self.distinct]
        denials = {number for number, result in enumerate(self.distinct) if _denies(result)}
        places: dict[tuple[int, ...], int] = {}
        codes, regions = [], []
        for at, marks in enumerate(answers):
            if denials and (denied := {times for number, times in marks if times and number in denials}):
                marks = [mark for mark in marks if mark[1] not in denied]
            codes.append(places.setdefault(tuple([number for number, _ in marks]), len(places)))
            for number, times in marks:
                if times:
                    regions += [
                        (at, self.distinct[number].control, tag, *times) for tag in ticks[number] or [""]
                    ]
        forms: list[dict[str, Boxes]] = [{} for _ in places]
        for form, numbers in zip(forms, places, strict=True):
            for number in numbers:
                form.setdefault(self.distinct[number].control, {}).update(dict.fromkeys(ticks[number], True))
        return Forms(forms, np.array(codes, np.int64)), regions

    def _with_unnamed(self, answers: Sequence[Sequence[Mark]], context: Context) -> Sequence[Sequence[Mark]]:
        """A region with no label may have a choice of its own. If not, it takes any `unnamed_tag`."""
        blank = {number for number, result in enumerate(self.distinct) if not result.paths}
        if not any(times and number in blank for marks in answers for number, times in marks):
            return answers
        tag, stand_in = (context.options.unnamed_tag or "").strip(), {}
        if tag.lower() not in ("", *NO_TAG_WORDS):
            stand_in = {
                n: self._mark(self.distinct[n].control, {"labels": [tag]}, None)[0] for n in sorted(blank)
            }

        def named(marks: Sequence[Mark]) -> list[Mark]:
            chosen = {times for number, times in marks if times and number not in blank}
            kept = (mark for mark in marks if mark[0] not in blank or mark[1] not in chosen)
            return [(stand_in.get(number, number) if times else number, times) for number, times in kept]

        return list(map(named, answers))


def _tags_of(paths: Collection[Path], context: Context) -> dict[Path, list[str]]:
    """A path's end is a tag, and one that repeats is named by its path. It ticks the tags above it too."""
    if deep := [path for path in paths if len(path) > MOST_LEVELS]:
        raise InvalidInput(f"A taxonomy may have {MOST_LEVELS} levels. {deep[0][-1][:60]!r} lies deeper.")
    branches = {path[:depth] for path in paths for depth in range(1, len(path)) if path[depth - 1]}
    makes_branches = context.adds_tags and not (context.single or context.options.ignore_tree)
    ends = {tuple(map(tag_key, path)) for path in ({*paths, *branches} if makes_branches else paths)}
    known = (tuple(key.split("/")) for key in context.spelling if "/" in key)
    leaves = Counter(path[-1] for path in {*known, *ends})

    def name(path: Path) -> str:
        whole = "/".join(path)
        return whole if leaves[tag_key(path[-1])] > 1 or context.knows(whole) else path[-1]

    taken = {tag_key(name(path)) for path in paths}

    def is_tag(branch: Path) -> bool:
        if tuple(map(tag_key, branch)) in ends:
            return True
        return branch in branches and context.knows(name(branch)) and tag_key(name(branch)) not in taken

    lines = {
        path: [name(path[:depth]) for depth in range(len(path), 0, -1) if is_tag(path[:depth])]
        for path in sorted(paths)
    }
    if context.single:
        context.parents |= {path[-1]: path[-2] for path in lines if len(path) > 1}
        return {path: line[:1] for path, line in lines.items()}
    context.parents |= {child: parent for line in lines.values() for child, parent in pairwise(line)}
    return lines


def _is_answer(value: dict[str, Any]) -> bool:
    return not value.keys().isdisjoint(_KINDS) or ("start" in value and value.keys() <= _BARE)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _denies(result: Result) -> bool:
    """Whether a choice says that its region's label is wrong."""
    return any(
        is_judgement([result.control, path[-1]]) and verdict_of(path[-1]) == NO for path in result.paths
    )
