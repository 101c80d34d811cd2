"""Batch results of Amazon Mechanical Turk."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from earwitness.answers import NO, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.dates import read_dates
from earwitness.formats.cells.headers import by_key, header_key, named
from earwitness.formats.cells.marks import BLANK, mark_of, marks_of, only_marks
from earwitness.formats.cells.stray_rows import without_rejected_work
from earwitness.formats.cells.table import Table
from earwitness.formats.cells.timing import Times, times_in
from earwitness.formats.context import Context, Draft
from earwitness.formats.tables.notes import without_non_answers
from earwitness.formats.tools.answers import read_answers
from earwitness.formats.tools.mturk import several_clips
from earwitness.formats.tools.questions import Boxes, Form, Forms
from earwitness.formats.tools.records import objects, parse_json, ticked_boxes
from earwitness.formats.tools.tasks import tasks_in
from earwitness.formats.tools.yes_or_no import is_judgement, is_proposal

_LOOSE_BOXES = "boxes"  # the question that boxes without a group belong to
Field = tuple[str, Boxes]  # a question, and some of its boxes


def is_mturk(table: Table) -> bool:
    return "workerid" in by_key(table) and bool(_starting(table, "answer."))


def _starting(table: Table, prefix: str) -> list[str]:
    return [name for name in table if name.lower().startswith(prefix)]


def read_mturk(table: Table, context: Context) -> Draft:
    options, keys = context.options, by_key(table)
    inputs, answers = _starting(table, "input."), _starting(table, "answer.")
    if not answers:
        raise InvalidInput("The file has no `Answer.` column. Send the batch results of Mechanical Turk.")
    if status := keys.get("assignmentstatus"):
        table = without_rejected_work(table, status, context)
    if reason := keys.get("reject"):  # The requester's review, written into the file to send it back.
        has_reason = ~np.isin(marks_of(table[reason]), (BLANK, NO))[table[reason].codes]
        table = context.drop(table, has_reason, "the work is marked for rejection")
    if time := keys.get("submittime"):
        context.use("order", time)
        sent = read_dates(table[time].values, options.dates).seconds.gather(table[time].codes)
        if not (sent.has_nulls() or sent.is_sorted()):
            table = table.take(np.argsort(sent.to_numpy(), kind="stable"))

    context.use("answers", *answers)
    marks = {name: only_marks(table[name]) for name in answers}
    distinct, codes = table.parsed(answers, lambda name, cell: _cell(cell, name, marks[name]))
    forms = [_form(list(chain.from_iterable(cells))) for cells in distinct]
    annotator = named(table.names, options.annotator_column or "WorkerId", "annotator_column")
    chosen = options.clip_column
    if chosen and header_key(chosen) not in keys:
        chosen = "/".join(name if header_key(name) in keys else f"Input.{name}" for name in chosen.split("/"))
    hits = several_clips.Hits(table, inputs or table.names, Forms(forms, codes), chosen, options.questions)
    hits = several_clips.unstacked(hits, annotator, context)
    ids = keys.get("hitid") if hits.table is table else None
    tasks = tasks_in(hits.table, hits.inputs, hits.clip, ids, context)
    tasks = tasks if inputs else replace(tasks, fields=Table({}, table.rows))
    filled = _lone_box_apart(hits.forms, context) if any(map(is_proposal, tasks.fields)) else hits.forms
    times = times_in(table, time, keys.get("worktimeinseconds"), context)
    hit_of = table.places(hits.table.rows)
    times = Times(*(None if cells is None else cells.gather(hit_of) for cells in times))
    people = annotator, hits.table[annotator]
    draft, _ = read_answers("mturk", tasks, people, filled, hits.wanted, context, times)
    draft = replace(draft, who=draft.who.sharing_seconds(np.bincount(hit_of)[hit_of]))
    unread = [name for name in answers if name.partition(".")[2] in context.ignored]
    return without_non_answers(table, unread, draft, context)


def _lone_box_apart(forms: Forms, context: Context) -> Forms:
    """Where the HIT names a tag, a box that names none is a question of yes or no."""
    boxes = forms.labels.get(_LOOSE_BOXES, set())
    if any(map(context.knows, boxes)) or not (
        len(boxes) == 1 or is_judgement(boxes) or context.options.value_column
    ):
        return forms
    distinct = [
        {question: ticks for question, ticks in form.items() if question != _LOOSE_BOXES}
        | {box: {"yes" if tick else "no": True} for box, tick in form.get(_LOOSE_BOXES, {}).items()}
        for form in forms.distinct
    ]
    return Forms(distinct, forms.codes)


def _cell(cell: str, name: str, marks: set[int]) -> list[Field]:
    path = name[len("answer.") :]
    if header_key(path) == "taskanswers":
        answers = objects(parse_json(cell, name), repr(name))
        return [field for answer in answers for key, value in answer.items() for field in _group(key, value)]
    # A box with no value of its own ends with `.on`, and its name may hold a dot.
    group, _, member = path.rpartition(".") if path.lower().endswith(".on") else path.partition(".")
    if member.lower() in ("label", "labels"):
        return list(_group(group, parse_json(cell, name) if cell.startswith("[") else cell.split("|")))
    if marks == {BLANK}:
        return [(path, {})]
    if marks:
        ticked = mark_of(cell) == YES
        return (
            []
            if mark_of(cell) not in (YES, NO)
            else list(_group(group, {member: ticked} if member else ticked))
        )
    return [(path, ticked_boxes(cell.split("|")))]  # A plain HTML form joins its ticks.


def _group(name: str, value: Any) -> Iterator[Field]:
    if isinstance(value, bool):
        yield _LOOSE_BOXES, {name.strip(): value}
    elif isinstance(value, dict):
        for member, inner in value.items():
            if not isinstance(inner, bool):
                if member in ("label", "labels"):
                    yield name, ticked_boxes(inner)
            elif member.lower() == "on":  # HTML's value for a box that was given none
                yield _LOOSE_BOXES, {name.strip(): inner}
            elif len(value) == 1 and header_key(member) == header_key(name):
                yield _LOOSE_BOXES, {member.strip(): inner}
            else:
                yield name, {member.strip(): inner}
    elif not isinstance(value, list) or all(isinstance(item, str) for item in value):
        yield name, ticked_boxes(value)


def _form(fields: list[Field]) -> Form:
    form: dict[str, Boxes] = {}
    for question, boxes in fields:
        form.setdefault(question, {}).update(boxes)
    return form
