"""Label Studio's exports: JSON, and the flat CSV and JSON-MIN."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import UPLOAD
from earwitness.formats.cells.headers import ANNOTATOR, by_key
from earwitness.formats.cells.table import Codes, Column, Mask, Table, at_row, table_of
from earwitness.formats.cells.timing import Times, times_in
from earwitness.formats.context import Context, Draft
from earwitness.formats.tables.notes import is_no_answer, without_non_answers
from earwitness.formats.tools.answers import read_answers
from earwitness.formats.tools.label_studio.control_columns import control_columns
from earwitness.formats.tools.label_studio.controls import Mark, Results
from earwitness.formats.tools.namesakes import differing
from earwitness.formats.tools.questions import Forms
from earwitness.formats.tools.records import earliest_first, flagged, objects, text_of
from earwitness.formats.tools.regions import Region, with_regions
from earwitness.formats.tools.tasks import Named, Tasks, tasks_in, tasks_of

_OWN_COLUMNS = ("id", "annotationid", "createdat", "updatedat", "leadtime", "agreement", "history")
_SKIP = "the annotator skipped the task"
_UNANSWERED = "nobody answered the task"
_REJECTED = "the work was rejected"
_UNHEARD = "has no tick, and is no answer by its note"


def read_tasks(tasks: list[Any], context: Context) -> Draft:
    records, forms, results = [], list[Sequence[Mark]](), Results()
    rows, ids, data, sizes = [], [], [], []  # of the tasks that have answers
    skipped: dict[str, list[int]] = {_UNANSWERED: [], _SKIP: [], _REJECTED: [], _UNHEARD: []}
    for row, task in enumerate(objects(tasks, "A Label Studio export"), 1):
        with at_row(row):
            annotations = objects(task.get("annotations", task.get("completions")), "`annotations`")
            if not annotations:
                skipped[_UNANSWERED].append(row)
                continue
            if not isinstance(task.get("data"), dict):
                raise InvalidInput("The task has no `data` to name its clip. Export again as JSON.")
            before = len(forms)
            for annotation in annotations:
                if annotation.get("was_cancelled") or annotation.get("skipped"):
                    skipped[_SKIP].append(row)
                elif annotation.get("last_action") == "rejected":  # by a reviewer
                    skipped[_REJECTED].append(row)
                elif (marks := results.of(annotation)) or not any(map(is_no_answer, _notes(annotation))):
                    records.append(_details(len(forms), annotation))
                    forms.append(marks)
                else:
                    skipped[_UNHEARD].append(row)
            if len(forms) > before:
                rows.append(row)
                sizes.append(len(forms) - before)
                ids.append(text_of(task.get("id", row)))
                data.append({"meta": task["meta"], **task["data"]} if task.get("meta") else task["data"])
    for reason, found in skipped.items():
        context.skip(found, reason)
    context.ignored += sorted(results.unread)
    table = table_of(records, ["completed_by", "time", "id", "ground_truth", "created_at", "lead_time"])
    table = earliest_first(table, table["time"].text(), "id")
    form_of, numbers = table.rows, Column.of(ids)
    task_of = np.repeat(np.arange(len(sizes)), sizes)[form_of]
    by_id = context.options.clip_column == "id" and not any("id" in fields for fields in data)
    named = "id", Column(numbers.values, numbers.codes[task_of])
    shown = tasks_of(data, task_of, np.array(rows, np.int64)[task_of], named, context, by_id)
    people = "completed_by", table["completed_by"]
    times = times_in(replace(table, rows=shown.fields.rows), "created_at", "lead_time", context)
    gold = flagged(table, "ground_truth")
    return _read(shown, people, results.forms(forms, context), form_of, gold, times, context)


def _notes(annotation: dict[str, Any]) -> list[str]:
    values = (result.get("value") for result in objects(annotation.get("result"), "`result`"))
    texts = (value.get("text") for value in values if isinstance(value, dict))
    return [note for text in texts if isinstance(text, list) for note in text if isinstance(note, str)]


def _details(number: int, annotation: dict[str, Any]) -> tuple[int, *tuple[str, ...]]:
    user = annotation.get("completed_by")
    if isinstance(user, dict):
        user = user.get("email") or user.get("id")
    time = annotation.get("updated_at") or annotation.get("created_at")
    gold, created = annotation.get("ground_truth"), annotation.get("created_at") or time
    return number, *map(
        text_of, (user, time, annotation.get("id"), gold, created, annotation.get("lead_time"))
    )


def _read(
    tasks: Tasks,
    people: Named,
    answers: tuple[Forms, list[Region]],
    codes: Codes,
    gold: Mask,
    times: Times,
    context: Context,
) -> Draft:
    forms, regions = replace(answers[0], codes=answers[0].codes[codes]), answers[1]
    tasks = replace(tasks, clips=(tasks.clips[0], _across_projects(tasks.clips[1], people[1], context)))
    draft, _ = read_answers("label-studio", tasks, people, forms, context.options.questions, context, times)
    return with_regions(replace(draft, is_gold=gold), regions, codes, context)


def _across_projects(clips: Column, people: Column, context: Context) -> Column:
    """A team keeps its members from seeing each other's answers by uploading the files to a project each."""
    uploads = clips.values.str.extract_groups(UPLOAD.pattern).struct.unnest().with_columns(text=clips.values)
    if context.options.url_folders or uploads["project"].n_unique() < 2 or uploads["project"].has_nulls():
        return clips
    answers = uploads[clips.codes].with_columns(person=people.codes)
    pairs = answers.select("project", "person").unique()
    is_apart = (
        pairs["project"].is_unique().all()
        and not answers.unique(["text", "person"]).select("name", "person").is_duplicated().any()
    )
    if not is_apart or uploads["name"].is_unique().all():
        return clips
    context.remarks.append(
        "Each annotator has a project, so its uploads are the same clips as the others' of that name. "
        "If they are different recordings, set `url_folders` to 1."
    )
    return clips.renamed(uploads.select(pl.first("text").over("name")).to_series())


def is_label_studio(table: Table) -> bool:
    keys = by_key(table)
    return {"annotationid", "annotator"} <= set(keys) and ("leadtime" in keys or _holds_uploads(table))


def _holds_uploads(table: Table) -> bool:
    return any(table[name].values.str.contains(r'^(/data/upload/|\{"choices")').any() for name in table)


def read_flat(table: Table, context: Context) -> Draft:
    options, keys = context.options, by_key(table)
    annotator = ANNOTATOR.require(table.names, options.annotator_column)
    table = context.drop(table, table[annotator].is_empty, _UNANSWERED)
    table = context.drop(table, flagged(table, keys.get("wascancelled")), _SKIP)
    time = keys.get("updatedat") or keys.get("createdat")
    # The export lists a task's newest annotation first.
    table = earliest_first(table, table[time].text() if time else None, keys.get("annotationid"))
    context.use("order", time, keys.get("annotationid"))
    context.use("gold", keys.get("groundtruth"))

    own = {annotator, *map(keys.get, (*_OWN_COLUMNS, "wascancelled", "groundtruth"))}
    tasks = tasks_in(
        table, [name for name in table if name not in own], options.clip_column, keys.get("id"), context
    )
    # A task's data is the same in all its annotations.
    task_of = (tasks.ids or tasks.clips)[1].codes
    steady = [name for name in tasks.fields if differing(task_of, table[name]) is None]
    controls = control_columns(tasks.fields, steady, context)
    results = Results()
    distinct, codes = table.parsed(controls, results.in_cell)
    forms = [list(chain.from_iterable(cells)) for cells in distinct]
    tasks = replace(tasks, fields=table.select(name for name in steady if name not in controls))
    gold = flagged(table, keys.get("groundtruth"))
    times = times_in(table, keys.get("createdat") or time, keys.get("leadtime"), context)
    draft = _read(
        tasks, (annotator, table[annotator]), results.forms(forms, context), codes, gold, times, context
    )
    return without_non_answers(table, context.unused(table), draft, context)
