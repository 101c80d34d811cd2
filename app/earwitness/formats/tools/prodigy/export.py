"""What Prodigy's `db-out` writes: each task, with the annotator's accept, reject or ignore."""

from dataclasses import replace

import numpy as np

from earwitness import segments
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import ANNOTATOR
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.timing import times_in
from earwitness.formats.context import Context, Draft
from earwitness.formats.gold import no_votes
from earwitness.formats.tools.answers import read_answers
from earwitness.formats.tools.prodigy import interfaces
from earwitness.formats.tools.records import earliest_first, parse_json, plain_fields
from earwitness.formats.tools.regions import with_regions
from earwitness.formats.tools.tasks import Named, Tasks, columns_of, tasks_in

_PEOPLE = ("_annotator_id", "_session_id")
_STAMPS = ("_view_id", "_task_hash", "_input_hash", *_PEOPLE)
_SOURCES = ("audio", "video", "path", "file")
_OF_THE_PAGE = ("text", "html", "config", "flagged", "user_input", "versions", "sessions", "view_id", "meta")
_UNNAMED = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$"  # A session with no name is called after its start.


def is_prodigy(table: Table) -> bool:
    return "answer" in table.columns and not table.columns.keys().isdisjoint(_STAMPS)


def read_prodigy(table: Table, context: Context) -> Draft:
    if "answer" not in table.columns:
        raise InvalidInput("The file has no `answer`. Send what Prodigy's db-out writes.")
    is_ignored = table["answer"].where(table["answer"].values == "ignore")
    table = context.drop(table, is_ignored, "the annotator ignored the task")
    time = "_timestamp" if "_timestamp" in table.columns else None
    table = earliest_first(table, None, time)
    context.use("order", time)

    forms, regions, spans = interfaces.answers_in(table, context)
    is_mute = np.array([not form for form in forms.distinct], bool)[forms.codes]
    table = context.drop(table, is_mute, "is rejected, and does not say which tag is wrong")
    if len(table.rows) == 0:
        raise no_votes(context)
    forms, tasks = replace(forms, codes=forms.codes[~is_mute]), _tasks(table, context)
    if any(spans):
        pairs = zip(tasks.clips[1].text(), map(spans.__getitem__, forms.codes.tolist()), strict=True)
        names = [segments.name_of(name, *span[:2]) if span else name for name, span in pairs]
        tasks = replace(tasks, clips=(tasks.clips[0], Column.of(names)))
    # Every interface asks about the tags, so all are read.
    wanted = context.options.questions or list(forms.labels)
    draft, _ = read_answers(
        "prodigy",
        tasks,
        _people(table, context),
        forms,
        wanted,
        context,
        times_in(table, time, None, context),
    )
    return with_regions(draft, regions, forms.codes, context)


def _tasks(table: Table, context: Context) -> Tasks:
    own = (*interfaces.COLUMNS, *_OF_THE_PAGE)
    columns = dict(table.columns)
    if "meta" in columns:
        metas = table["meta"].parsed(_meta, table.rows)
        for key, cells in columns_of(metas, table["meta"].codes).items():
            columns[f"meta.{key}" if key in (*table.columns, *own) else key] = cells
    # A recipe can keep the sound itself where its name was.
    sources = [name for name in _SOURCES if name in columns]
    sources = [name for name in sources if not columns[name].values.str.contains("^(data:|$)").any()]
    chosen = context.options.clip_column or next(iter(sources), None)
    names = [name for name in columns if name not in (*own, *_SOURCES) and not name.startswith("_")]
    ids = "_input_hash" if "_input_hash" in columns else None
    return tasks_in(Table(columns, table.rows), names, chosen, ids, context)


def _meta(cell: str) -> dict[str, str]:
    return plain_fields(parse_json(cell, "meta")) if cell.startswith("{") else {}


def _people(table: Table, context: Context) -> Named | None:
    options = context.options
    stamped = [name for name in _PEOPLE if name in table.columns and not table[name].is_empty.all()]
    if stamped and not options.annotator_column:
        name: str | None = min(stamped, key=lambda name: table[name].is_empty.sum())
    else:
        name = ANNOTATOR.find(table.names, options.annotator_column)
    is_unnamed = name is None or table[name].values.str.contains(_UNNAMED).all()
    if is_unnamed and (options.annotator or options.kind == "gold"):
        return None
    if name is None:
        raise InvalidInput("The file does not say who answered. Set `annotator` or `annotator_column`.")
    if is_unnamed and len(table[name].values) > 1:
        context.remarks.append(
            "Each session counts as an annotator. If all are one person's, set `annotator`."
        )
    return name, table[name]
