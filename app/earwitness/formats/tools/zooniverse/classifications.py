"""The answers in Zooniverse's column `annotations`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from earwitness.formats.cells.headers import by_key
from earwitness.formats.cells.table import Codes, Table
from earwitness.formats.context import Context
from earwitness.formats.limits import MAX_TAGS
from earwitness.formats.tools.records import identity, objects, parse_json, text_of
from earwitness.formats.tools.zooniverse import workflows
from earwitness.formats.tools.zooniverse.workflows import Classification, Step, Version

_PICTURE = re.compile(r"!\[[^\]\[]*\]\([^()]*\)")
_UNKNOWN = "unknown answer label"
_SURVEY = "(a survey)"  # in place of the wording, which a survey's answers lack


def classifications_in(table: Table, context: Context) -> tuple[list[Classification], Codes]:
    """Return the distinct classifications, and each row's index among them."""
    name, (versions, version_of) = by_key(table)["annotations"], workflows.versions_in(table)
    steps, paths, path_of = _paths(table, name)
    pairs, codes, counts = np.unique(
        version_of * len(paths) + path_of, return_inverse=True, return_counts=True
    )
    found = [(pair // len(paths), paths[pair % len(paths)]) for pair in pairs.tolist()]
    # Few of these differ, so they are mended once each.
    tallies: list[Counter[int]] = [Counter() for _ in versions]
    for (version, path), count in zip(found, counts.tolist(), strict=True):
        tally = tallies[version]
        for at in path:
            tally[at] += count
    used = [(version, steps[at]) for version, tally in zip(versions, tallies, strict=True) for at in tally]
    strays = workflows.strays(used, [count for tally in tallies for count in tally.values()])
    names, is_one = _survey_names(used, context), len({version.workflow for version in versions}) == 1

    def mended(version: Version, step: Step) -> Step:
        if (version, step.question, step.wording) in strays:
            step = Step(step.question, "", None, is_whole=False)
        elif step.wording == _SURVEY:
            step = step._replace(labels=tuple(names[code] for code in step.labels or ()))
        # Each workflow numbers its own tasks from T0.
        return (
            step
            if is_one or not step.question
            else step._replace(question=f"{version.workflow}/{step.question}")
        )

    own = [
        {at: mended(version, steps[at]) for at in tally}
        for version, tally in zip(versions, tallies, strict=True)
    ]
    return [Classification(versions[at], [own[at][step] for step in path]) for at, path in found], codes


def _paths(table: Table, name: str) -> tuple[list[Step], list[tuple[int, ...]], Codes]:
    """Return the distinct steps, the distinct paths through them, and each row's path."""
    steps: dict[Step, int] = {}
    read: dict[bytes, tuple[int, ...]] = {}

    def path(cell: str) -> tuple[int, ...]:
        found: tuple[int, ...] = ()
        for task in objects(parse_json(cell, name), "`annotations`"):
            if (key := identity(task)) not in read:
                read[key] = tuple([steps.setdefault(step, len(steps)) for step in _steps([task])])
            found += read[key]
        return found

    cells = table[name].parsed(path, table.rows)
    prose, kept, paths = _free_text(steps), dict[Step, int](), dict[tuple[int, ...], int]()
    place = [kept.setdefault(Step(*step[:2], ()) if step[:2] in prose else step, len(kept)) for step in steps]
    path_of = [paths.setdefault(tuple([place[at] for at in cell]), len(paths)) for cell in cells]
    return list(kept), list(paths), np.array(path_of, np.int64)[table[name].codes]


def _free_text(steps: Collection[Step]) -> set[tuple[str, str]]:
    """Find the questions with more answers than a project can have tags, as comments have."""
    labels: dict[tuple[str, str], set[str]] = {}
    for step in steps:
        labels.setdefault(step[:2], set()).update(step.labels or ())
    return {key for key, texts in labels.items() if len(texts) > MAX_TAGS}


def _steps(annotations: Any) -> Iterator[Step]:
    for task in objects(annotations, "`annotations`"):
        question, value = text_of(task.get("task")), task.get("value")
        wording = text_of(task.get("task_label"))
        items = value if isinstance(value, list) else [value]
        if value is None:  # A single-answer question that was passed over, or an error in a task's place.
            yield Step(question, wording, None, is_whole="error" not in task)
        elif items and all(isinstance(item, dict) and ("task" in item or "error" in item) for item in items):
            yield from _steps(items)  # A combo task holds others.
        else:
            labels = [_label(item, "task_label" in task) for item in items]
            known = tuple(sorted(filter(None, labels)))
            if known and isinstance(items[0], dict) and "choice" in items[0]:
                wording = _SURVEY
            yield Step(question, wording, known if known or not items else None, None not in labels)


def _label(item: Any, is_resolved: bool) -> str | None:
    """Return an answer's text, or None where the export could not find it in the workflow."""
    if isinstance(item, dict):  # a survey's choice, a dropdown's option or a drawn mark
        if not (key := next((key for key in ("choice", "label", "tool_label") if key in item), None)):
            return None if "tool" in item or item.get("value") is not None else ""
        item = item[key]
    elif isinstance(item, int) and not is_resolved:  # the answer's place in a workflow version that is lost
        return None
    if item is None or (text := text_of(item)) == _UNKNOWN:
        return None
    return (_PICTURE.sub("", text).strip() if "![" in text else text) or text


def _survey_names(used: Sequence[tuple[Version, Step]], context: Context) -> dict[str, str]:
    """A survey writes `Dog barking` as DOGBARKING, and an older one as DGBRKNG."""
    versions: dict[str, set[Version]] = {}
    for version, step in used:
        for code in step.labels or () if step.wording == _SURVEY else ():
            versions.setdefault(code, set()).add(version)
    tags = {re.sub(r"[^A-Za-z0-9]", "", tag).upper(): tag for tag in ("Nothing here", *context.project_tags)}
    spelled = {code: tags.get(code.replace("_", ""), code) for code in versions}
    whole = {
        code.replace("_", ""): name for code, name in spelled.items() if re.search("[AEIOUY]", code)
    } | tags
    short = [re.sub("[AEIOUY]", "", code) for code in whole]
    counts = Counter(short)
    longer = {key: code for key, code in zip(short, whole, strict=True) if counts[key] == 1}
    for code in versions.keys() - tags.keys():
        # One version's choices are all different things.
        if (long := longer.get(code.replace("_", ""))) and versions[code].isdisjoint(versions.get(long, ())):
            spelled[code] = whole[long]
    return spelled
