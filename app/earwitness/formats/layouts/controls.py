"""The values of Label Studio's controls: choices, labelled regions and taxonomies."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from earwitness.answers import NO
from earwitness.formats.context import Context
from earwitness.formats.layouts.checks import is_judgement
from earwitness.formats.layouts.questions import Boxes, Form, Forms
from earwitness.formats.layouts.records import objects, parse_json, text_of
from earwitness.formats.layouts.regions import Region, Times, times_of
from earwitness.formats.layouts.taxonomy import Path, tags_of
from earwitness.formats.table import Codes
from earwitness.formats.verdicts import verdict_of

_KINDS = ("choices", "labels", "taxonomy")


class Result(NamedTuple):
    control: str
    paths: tuple[Path, ...]  # A plain label is a path of one step.
    times: Times | None = None


def results_of(annotation: dict[str, Any]) -> list[Result]:
    """Read an annotation of the JSON export."""
    return [
        _result(text_of(result.get("from_name")), value, result.get("original_length"))
        for result in objects(annotation.get("result"), "`result`")
        if isinstance(value := result.get("value"), dict) and not value.keys().isdisjoint(_KINDS)
    ]


def results_in(cell: str, name: str) -> list[Result]:
    """Read a cell of a flat export."""
    value = parse_json(cell, name) if cell.startswith(('{"', "[{", '["', "[[", "[]")) else cell
    values = [item if isinstance(item, dict) else {"choices": [item]} for item in _listed(value)]
    return [_result(name, value, value.get("original_length")) for value in values] or [Result(name, ())]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _result(control: str, value: dict[str, Any], length: Any) -> Result:
    labels = value.get("choices") or value.get("labels") or value.get("taxonomy")
    paths = [
        tuple(map(text_of, label)) if isinstance(label, list) else (text_of(label),)
        for label in _listed(labels)
    ]
    times = times_of(value, length) if "start" in value else None
    return Result(control, tuple([path for path in paths if path and path[-1]]), times)


def forms_of(
    answers: Sequence[Sequence[Result]], codes: Codes, context: Context
) -> tuple[Forms, list[Region]]:
    tags = tags_of({path for results in answers for result in results for path in result.paths}, context)
    judged = {(result.control, result.paths) for results in answers for result in results if result.times}
    denials = {(control, paths) for control, paths in judged if _denies(control, paths)}
    forms: list[Form] = []
    regions = []
    for results in answers:
        form: dict[str, Boxes] = {}
        denied = {result.times for result in results if result[:2] in denials} - {None} if denials else ()
        for control, paths, times in results:
            boxes = form.setdefault(control, {})
            for tag in () if times in denied else (tag for path in paths for tag in tags[path]):
                boxes[tag] = True
                if times:
                    regions.append(Region(len(forms), control, tag, *times))
        forms.append(form)
    return Forms(forms, codes), regions


def _denies(control: str, paths: Sequence[Path]) -> bool:
    """Whether a choice says that its region's label is wrong."""
    return any(verdict_of(path[-1]) == NO and is_judgement([control, path[-1]]) for path in paths)
