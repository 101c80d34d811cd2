"""What an accept or a reject means in each of Prodigy's interfaces."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from earwitness.errors import InvalidInput
from earwitness.formats.cells.table import Table, at_row
from earwitness.formats.context import Context
from earwitness.formats.limits import check_shape
from earwitness.formats.tools.questions import Boxes, Forms, answer_on, is_polar
from earwitness.formats.tools.records import objects, parse_json, text_of, ticked_boxes
from earwitness.formats.tools.regions import Region, Times, times_of

COLUMNS = ("answer", "accept", "options", "audio_spans", "label", "_view_id")
Record = Mapping[str, Any]


def answers_in(table: Table, context: Context) -> tuple[Forms, list[Region], list[Times | None]]:
    """Return the forms, the regions that were marked in them, and the span that each is about, if any."""
    names = [name for name in COLUMNS if name in table.columns]
    context.use("answers", *names)
    distinct, codes = table.parsed(names, _cell)
    forms, regions, spans = [], list[Region](), []
    for at, first in enumerate(np.unique(codes, return_index=True)[1]):
        record = dict(zip(names, distinct[at], strict=True))
        with at_row(table.rows[first]):
            forms.append(_form(record, context))
            marked = record.get("audio_spans", ()) if "audio_spans" in forms[at] else ()
            timed = ((text_of(span.get("label")), times_of(span)) for span in marked)
            regions += [(at, "audio_spans", label, *times) for label, times in timed if times]
        spans.append(times_of(_judged_span(record) or {}))
    polar = {"label"}
    if any("audio_spans" not in form for form in forms if form):
        # The other interfaces' answers say nothing of these tags.
        unmarked = {label: False for form in forms for label in form.get("audio_spans", ())}
        check_shape(len(forms), len(unmarked))
        polar.add("audio_spans")
        for form in (form for form in forms if "audio_spans" in form):
            form["audio_spans"] = unmarked | form["audio_spans"]
    return Forms(forms, codes, polar=frozenset(polar)), regions, spans


def _cell(name: str, cell: str) -> Any:
    if name == "answer" and cell not in ("accept", "reject"):
        raise InvalidInput(f"`answer` is {cell[:40]!r}. Prodigy writes accept, reject or ignore.")
    if name not in ("accept", "options", "audio_spans"):
        return cell
    value = parse_json(cell, name) if cell else []
    return ticked_boxes(value) if name == "accept" else objects(value, f"`{name}`")


def _judged_span(record: Record) -> dict[str, Any] | None:
    """The interface `audio` shows a region that someone else marked, and the answer is about that alone."""
    spans = record.get("audio_spans", ())
    is_shown = record.get("_view_id") in ("audio", "classification") and not record.get("options")
    return spans[0] if is_shown and len(spans) == 1 else None


def _form(record: Record, context: Context) -> dict[str, Boxes]:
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


def _option(option: Record, context: Context) -> str:
    key, text = text_of(option.get("id")), text_of(option.get("text"))
    is_code = key.lstrip("-").isdigit() or context.knows(text)
    return text if text and is_code and not context.knows(key) else key
