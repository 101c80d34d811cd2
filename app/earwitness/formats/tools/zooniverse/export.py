"""Zooniverse's classification export."""

from dataclasses import replace
from typing import Any

import polars as pl

from earwitness.answers import NOT_ASKED
from earwitness.errors import InvalidInput
from earwitness.formats.cells.dates import read_dates
from earwitness.formats.cells.headers import by_key, header_key, named
from earwitness.formats.cells.table import Table
from earwitness.formats.cells.timing import Times, between, times_in
from earwitness.formats.context import Context, Draft, meaning
from earwitness.formats.tools.answers import read_answers
from earwitness.formats.tools.questions import Forms
from earwitness.formats.tools.records import earliest_first, flagged, parse_json
from earwitness.formats.tools.tasks import Tasks, tasks_of
from earwitness.formats.tools.zooniverse import branches, offered_tags, workflows
from earwitness.formats.tools.zooniverse.classifications import classifications_in

_NEEDED = ("user_name", "annotations", "subject_data")
_BY_ID = "subject_ids"


def is_zooniverse(table: Table) -> bool:
    return {"annotations", "subjectdata"} <= set(by_key(table))


def read_zooniverse(table: Table, context: Context) -> Draft:
    options, keys = context.options, by_key(table)
    if lacking := [name for name in _NEEDED if header_key(name) not in keys]:
        raise InvalidInput(f"The file has no column {lacking[0]!r}. Send Zooniverse's classification export.")
    count, table = len(table.rows), workflows.of_chosen_versions(table, context)
    is_some = len(table.rows) < count
    time = keys.get("createdat")
    table = earliest_first(table, table[time].text() if time else None, keys.get("classificationid"))
    context.use("order", time, keys.get("classificationid"))
    context.use("answers", keys["annotations"])
    context.use("gold", keys.get("goldstandard"))

    subjects = _subjects(table, context)
    annotator = named(table.names, options.annotator_column or "user_name", "annotator_column")
    distinct, codes = classifications_in(table, context)
    steps = workflows.steps_by_version(distinct)
    wording = {step.question: step.wording for _, step in steps if step.wording}
    forms = Forms([classification.form for classification in distinct], codes, wording)
    people = annotator, table[annotator]
    draft, questions = read_answers(
        "zooniverse", subjects, people, forms, options.questions, context, _times(table, context)
    )
    workflows.check_wording(steps, questions, context)
    draft = replace(draft, is_gold=flagged(table, keys.get("goldstandard")))
    if is_some and not options.asked:  # A tag that these never tick may belong to the other versions.
        unticked = f"{meaning('A tag that nobody ticked in these versions', NOT_ASKED)} {draft.unticked}"
        draft = replace(draft, unlisted=NOT_ASKED, unticked=unticked)
    draft = branches.along_paths(draft, distinct, codes, questions, context)
    draft = offered_tags.without_unoffered(draft, distinct, codes, context)
    return branches.without_lost(draft, distinct, codes, questions, context)


def _times(table: Table, context: Context) -> Times:
    """The start and the finish are by the volunteer's own clock, so only their difference is trusted."""
    keys = by_key(table)
    times = times_in(table, keys.get("createdat"), None, context)
    if (name := keys.get("metadata")) is None:
        return times
    start, finish = (
        read_dates(table[name].values.str.extract(rf'"{key}"\s*:\s*"([^"]*)"').fill_null("")).seconds
        for key in ("started_at", "finished_at")
    )
    seconds = between(start, finish).gather(table[name].codes)
    context.use("seconds", name if seconds.count() else None)
    return times._replace(seconds=seconds)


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


def _any_subject(cell: str) -> tuple[str, dict[str, Any]]:
    try:
        return _one_subject(cell)
    except InvalidInput:  # Another column names the clip.
        return "", {}


def _one_subject(cell: str) -> tuple[str, dict[str, Any]]:
    subjects = parse_json(cell, "subject_data")
    number, metadata = subjects.popitem() if isinstance(subjects, dict) and len(subjects) == 1 else ("", None)
    if not isinstance(metadata, dict):
        raise InvalidInput(f"`subject_data` must hold one subject. Or set `clip_column` to {_BY_ID}.")
    metadata.pop("retired", None)
    return number, metadata
