"""Zooniverse's classification export."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.context import Context, Draft
from earwitness.formats.headers import by_key, header_key, named
from earwitness.formats.layouts import branches, offers, workflows
from earwitness.formats.layouts.answering import read_answers
from earwitness.formats.layouts.questions import Forms
from earwitness.formats.layouts.records import (
    earliest_first,
    flagged,
    objects,
    parse_json,
    plain_fields,
    text_of,
)
from earwitness.formats.layouts.tasks import Tasks, tasks_of
from earwitness.formats.layouts.workflows import Classification, Step, Version
from earwitness.formats.table import Codes, Table

_NEEDED = ("user_name", "annotations", "subject_data")
_PICTURE = re.compile(r"!\[[^\]\[]*\]\([^()]*\)")
_UNKNOWN = "unknown answer label"
_BY_ID = "subject_ids"


def is_zooniverse(table: Table) -> bool:
    return {"annotations", "subjectdata"} <= set(by_key(table))


def read_zooniverse(table: Table, context: Context) -> Draft:
    options, keys = context.options, by_key(table)
    if lacking := [name for name in _NEEDED if header_key(name) not in keys]:
        raise InvalidInput(f"The file has no column {lacking[0]!r}. Send Zooniverse's classification export.")
    table = workflows.of_chosen_versions(table, context)
    time = keys.get("createdat")
    table = earliest_first(table, table[time].text() if time else None, keys.get("classificationid"))
    context.use("order", time, keys.get("classificationid"))
    context.use("answers", keys["annotations"])
    context.use("gold", keys.get("goldstandard"))

    subjects = _subjects(table, context)
    annotator = named(table.names, options.annotator_column or "user_name", "annotator_column")
    distinct, codes = _classifications(table, context)
    forms = Forms([classification.form for classification in distinct], codes, workflows.wordings(distinct))
    people = annotator, table[annotator]
    draft, questions = read_answers("zooniverse", subjects, people, forms, options.questions, context)
    workflows.check_wording(distinct, questions.chosen, context)
    draft = replace(draft, is_gold=flagged(table, keys.get("goldstandard")))
    draft = branches.along_paths(draft, distinct, codes, questions, context)
    draft = offers.without_unoffered(draft, distinct, codes, context)
    return branches.without_lost(draft, distinct, codes, questions, context)


def _subjects(table: Table, context: Context) -> Tasks:
    keys = by_key(table)
    cells, column = table[keys["subjectdata"]], keys.get(header_key(context.options.clip_column or "/"))
    parsed = cells.parsed(_any_subject if column else _one_subject, table.rows)
    records = [fields for _, fields in parsed]
    if column:
        return tasks_of(records, cells.codes, table.rows, (column, table[column]), context, by_id=True)
    numbers = cells.renamed(pl.Series([number for number, _ in parsed], dtype=pl.String))
    by_id = header_key(context.options.clip_column or "") == header_key(_BY_ID)
    tasks = tasks_of(records, cells.codes, table.rows, (_BY_ID, numbers), context, by_id)
    context.use("subjects", keys["subjectdata"])
    # The same file name is all that two recorders' subjects may show.
    return replace(tasks, fields=Table(tasks.fields.columns | {_BY_ID: numbers}, table.rows))


def _any_subject(cell: str) -> tuple[str, dict[str, str]]:
    try:
        return _one_subject(cell)
    except InvalidInput:  # Another column names the clip.
        return "", {}


def _one_subject(cell: str) -> tuple[str, dict[str, str]]:
    subjects = parse_json(cell, "subject_data")
    number, metadata = subjects.popitem() if isinstance(subjects, dict) and len(subjects) == 1 else ("", None)
    if not isinstance(metadata, dict):
        raise InvalidInput(f"`subject_data` must hold one subject. Or set `clip_column` to {_BY_ID}.")
    metadata.pop("retired", None)
    return number, plain_fields(metadata)


def _classifications(table: Table, context: Context) -> tuple[list[Classification], Codes]:
    """Return the distinct classifications, and each row's index among them."""
    name = by_key(table)["annotations"]
    paths: dict[tuple[Step, ...], int] = {}
    path_of = table[name].parsed(
        lambda cell: paths.setdefault(tuple(_steps(parse_json(cell, name))), len(paths)), table.rows
    )
    versions, version_of = workflows.versions_in(table)
    pairs, codes, counts = np.unique(
        version_of * len(paths) + np.array(path_of, np.int64)[table[name].codes],
        return_inverse=True,
        return_counts=True,
    )
    steps = list(paths)
    found = [(versions[pair // len(steps)], steps[pair % len(steps)]) for pair in pairs.tolist()]
    names, is_one = _survey_names(found, context), len({version.workflow for version in versions}) == 1

    def spelled(step: Step, version: Version) -> Step:
        if step.is_survey:
            step = step._replace(labels=tuple(names[code] for code in step.labels or ()))
        # Each workflow numbers its own tasks from T0.
        return step if is_one else step._replace(question=f"{version.workflow}/{step.question}")

    distinct = [
        Classification(version, path if is_one and not names else [spelled(step, version) for step in path])
        for version, path in found
    ]
    return workflows.without_strays(distinct, counts.tolist()), codes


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
            known = tuple(filter(None, labels))
            is_survey = bool(known) and isinstance(items[0], dict) and "choice" in items[0]
            yield Step(
                question, wording, known if known or not items else None, None not in labels, is_survey
            )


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
    return _PICTURE.sub("", text).strip() or text


def _survey_names(found: Sequence[tuple[Version, Sequence[Step]]], context: Context) -> dict[str, str]:
    """A survey writes `Dog barking` as DOGBARKING, and an older one as DGBRKNG."""
    versions: dict[str, set[Version]] = {}
    for version, steps in found:
        for code in (code for step in steps if step.is_survey for code in step.labels or ()):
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
