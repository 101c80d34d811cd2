"""What Prodigy's `db-out` writes: each task, with the annotator's accept, reject or ignore."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from earwitness import segments
from earwitness.errors import InvalidInput
from earwitness.formats.context import Context, Draft
from earwitness.formats.headers import ANNOTATOR
from earwitness.formats.layouts.answering import read_answers
from earwitness.formats.layouts.questions import Boxes, Form, Forms, answer_on, is_polar
from earwitness.formats.layouts.records import (
    earliest_first,
    objects,
    parse_json,
    plain_fields,
    text_of,
    ticked_boxes,
)
from earwitness.formats.layouts.regions import Region, times_of, with_regions
from earwitness.formats.layouts.tasks import Named, Tasks, tasks_in
from earwitness.formats.limits import check_shape
from earwitness.formats.table import Column, Table, at_row

_STAMPS = ("_view_id", "_task_hash", "_input_hash", "_annotator_id", "_session_id")
_ANSWERS = ("answer", "accept", "options", "audio_spans", "_view_id")
_DISPLAY = (
    "text",
    "html",
    "path",
    "config",
    "flagged",
    "user_input",
    "versions",
    "sessions",
    "view_id",
    "meta",
)
_UNNAMED = r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$"  # A session with no name is called after its start.


def is_prodigy(table: Table) -> bool:
    return "answer" in table.columns and not table.columns.keys().isdisjoint(_STAMPS)


def read_prodigy(table: Table, context: Context) -> Draft:
    if "answer" not in table.columns:
        raise InvalidInput("The file has no `answer`. Send what Prodigy's db-out writes.")
    table["answer"].parsed(_check_answer, table.rows)
    table = context.drop(
        table, table["answer"].where(table["answer"].values == "ignore"), "the annotator ignored the task"
    )
    table = earliest_first(table, None, "_timestamp" if "_timestamp" in table.columns else None)
    context.use("order", *(name for name in table if name == "_timestamp"))

    names = [name for name in (*_ANSWERS, "label") if name in table.columns]
    context.use("answers", *names)
    parsed = [table[name].parsed(partial(_cell, name=name), table.rows) for name in names]
    combinations, codes = table.combinations(names)
    records = [
        {name: cells[code] for name, cells, code in zip(names, parsed, combination, strict=True)}
        for combination in combinations
    ]
    forms, regions = [], list[Region]()
    for record, first in zip(records, np.unique(codes, return_index=True)[1], strict=True):
        with at_row(table.rows[first]):
            forms.append(_form(record, context))
        regions += [
            (len(forms) - 1, "audio_spans", text_of(span.get("label")), *times)
            for span in record.get("audio_spans", ())
            if "audio_spans" in forms[-1] and (times := times_of(span))
        ]
    is_mute = np.array([not form for form in forms], bool)[codes]
    table, codes = (
        context.drop(table, is_mute, "is rejected, and does not say which tag is wrong"),
        codes[~is_mute],
    )
    tasks = _tasks(table, context)
    if any(spans := [_judged_span(record) for record in records]):
        names = [
            segments.name_of(name, *times[:2])
            if (span := spans[code]) and (times := times_of(span))
            else name
            for name, code in zip(tasks.clips[1].text(), codes.tolist(), strict=True)
        ]
        tasks = replace(tasks, clips=(tasks.clips[0], Column.of(names)))
    found = Forms(forms, codes, polar=frozenset(["label"]))
    # Each task has one kind of question, so all are read.
    wanted = context.options.questions or list(found.labels)
    draft, _ = read_answers("prodigy", tasks, _people(table, context), found, wanted, context)
    return with_regions(draft, regions, codes, context)


def _check_answer(cell: str) -> None:
    if cell not in ("accept", "reject", "ignore"):
        raise InvalidInput(f"`answer` is {cell[:40]!r}. Prodigy writes accept, reject or ignore.")


def _cell(cell: str, name: str) -> Any:
    if name not in ("accept", "options", "audio_spans"):
        return cell
    value = parse_json(cell, name) if cell else []
    return ticked_boxes(value) if name == "accept" else objects(value, f"`{name}`")


def _judged_span(record: Mapping[str, Any]) -> dict[str, Any] | None:
    """The interface `audio` shows a region that someone else marked, and the answer is about that alone."""
    spans = record.get("audio_spans", ())
    is_shown = record.get("_view_id") in ("audio", "classification") and not record.get("options")
    return spans[0] if is_shown and len(spans) == 1 else None


def _form(record: Mapping[str, Any], context: Context) -> Form:
    is_accepted, label, span = record["answer"] == "accept", record.get("label"), _judged_span(record)
    chosen, form = record.get("accept", {}), dict[str, Boxes]()
    options = {text_of(option.get("id")): _option(option, context) for option in record.get("options", ())}
    boxes = {tag: key in chosen for key, tag in (dict(zip(chosen, chosen, strict=True)) | options).items()}
    if label and boxes and is_polar(boxes, context):
        return {"label": answer_on(label, boxes)} if is_accepted else {}
    if boxes and is_accepted:
        form["options"] = boxes
    elif chosen:  # A rejected choice says that what was chosen is not there.
        form["options"] = {tag: False for tag in boxes if boxes[tag]}
    if span and (tag := label or text_of(span.get("label"))):
        form["label"] = {tag: is_accepted}
    elif record.get("audio_spans") or record.get("_view_id") == "audio_manual" or not (boxes or label):
        if is_accepted:
            form["audio_spans"] = ticked_boxes([span.get("label") for span in record.get("audio_spans", ())])
    elif label and not boxes:
        form["label"] = {label: is_accepted}
    return form


def _option(option: Mapping[str, Any], context: Context) -> str:
    key, text = text_of(option.get("id")), text_of(option.get("text"))
    return (
        text
        if text and not context.knows(key) and (context.knows(text) or key.lstrip("-").isdigit())
        else key
    )


def _tasks(table: Table, context: Context) -> Tasks:
    own = (*_ANSWERS, *_DISPLAY, "label")
    columns = dict(table.columns)
    if "meta" in columns:
        metas = columns["meta"].parsed(_meta, table.rows)
        keys = list(dict.fromkeys(key for meta in metas for key in meta))
        check_shape(len(table.rows), len(keys))
        for key in keys:
            cells = pl.Series([meta.get(key, "") for meta in metas], dtype=pl.String)
            columns[key if key not in columns and key not in own else f"meta.{key}"] = columns[
                "meta"
            ].renamed(cells)
    table = Table(columns, table.rows)
    # A recipe can keep the sound itself where its name was.
    sources = [name for name in ("audio", "video", "path", "file") if name in columns]
    sources = [name for name in sources if not table[name].values.str.contains("^(data:|$)").any()]
    names = [
        name for name in table if name not in (*own, "audio", "video", "file") and not name.startswith("_")
    ]
    chosen = context.options.clip_column or next(iter(sources), None)
    return tasks_in(table, names, chosen, "_input_hash" if "_input_hash" in columns else None, context)


def _meta(cell: str) -> dict[str, str]:
    return (
        plain_fields(value)
        if cell.startswith("{") and isinstance(value := parse_json(cell, "meta"), dict)
        else {}
    )


def _people(table: Table, context: Context) -> Named | None:
    options = context.options
    stamped = [
        name
        for name in ("_annotator_id", "_session_id")
        if name in table.columns and not table[name].is_empty.any()
    ]
    name = (
        ANNOTATOR.find(table.names, options.annotator_column)
        if options.annotator_column or not stamped
        else stamped[0]
    )
    is_unnamed = name is None or bool(table[name].values.str.contains(_UNNAMED).all())
    if name is None or (is_unnamed and (options.annotator or options.kind == "gold")):
        if not options.annotator and options.kind != "gold":
            raise InvalidInput("The file does not say who answered. Set `annotator` or `annotator_column`.")
        return None
    if is_unnamed and len(table[name].values) > 1:
        context.remarks.append(
            "Each session counts as an annotator. If they are one person's, set `annotator`."
        )
    return name, table[name]
