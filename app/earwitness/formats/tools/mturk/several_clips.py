"""A HIT that plays several clips, as `audio1` and `audio2`, and asks about each under a name of its own."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import AUDIO
from earwitness.formats.cells.headers import CLIP, header_key, listing, natural_order, picked
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.context import Context
from earwitness.formats.tools.questions import Boxes, Form, Forms, is_polar
from earwitness.formats.tools.tasks import bare

_WORD = re.compile(r"[0-9]{1,9}|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
Slots = dict[str, tuple[int, str]]  # for a name, the clip that it is about, and the name without that mark


@dataclass(frozen=True)
class Hits:
    table: Table
    inputs: Sequence[str]
    forms: Forms
    clip: str | None  # the user's choices
    wanted: Sequence[str]


def unstacked(hits: Hits, annotator: str, context: Context) -> Hits:
    """Give each clip of a HIT a row of its own."""
    sample, labels = hits.table.sample(hits.inputs), hits.forms.labels
    audio = [name for name in sample if AUDIO.search(sample[name]) or CLIP.is_like(bare(name))]
    if len(audio) < 2:
        return hits
    clips = _clips(audio, hits.clip)
    marks = sorted(clips, key=natural_order)
    slots = _slots(labels, _as_in(labels, marks))
    stems = {question: slots[question][1] if question in slots else question for question in labels}
    asked = picked(list(dict.fromkeys([*labels, *stems.values()])), hits.wanted) or list(labels)
    questions = [question for question in labels if question in asked or stems[question] in asked]
    if slots := {question: slots[question] for question in questions if question in slots}:
        boxes: Slots = {}
    else:
        names = {label for question in questions for label in labels[question] if not label.isdigit()}
        boxes = _slots([name for name in names if not context.knows(name)], _as_in(names, marks))
    marked = slots | boxes
    used = sorted({slot for slot, _ in marked.values()})
    if len(used) < (1 if hits.wanted and not hits.clip else 2):
        read = [name for name in questions if hits.wanted or any(map(context.knows, labels[name]))]
        _check_one_clip(labels, read if hits.clip else [], audio, context)
        return hits

    for slot in used:
        about = listing(sorted(name for name in marked if marked[name][0] == slot))
        context.remarks.append(f"The answers to {about} are about {clips[marks[slot]]!r}.")
    inputs = _slots(hits.inputs, marks)
    context.use("task", *(name for name in inputs if inputs[name][0] in used))
    table = _stacked(hits.table, [annotator, *hits.inputs], inputs, used)
    forms = [_of_slot(form, slots, boxes, slot) for form in hits.forms.distinct for slot in used]
    codes = (hits.forms.codes[:, None] * len(used) + np.arange(len(used))).ravel()
    clip = inputs[clips[marks[used[0]]]][1]
    is_unfilled = table[clip].is_empty  # as in a batch's last HIT
    table, filled = (
        context.drop(table, is_unfilled, "has a place with no clip"),
        Forms(forms, codes[~is_unfilled]),
    )
    context.ignored += [name for name in labels if name not in slots and name not in filled.labels]
    chosen = hits.clip if hits.clip and "/" in hits.clip else clip
    return Hits(table, table.names[1:], filled, chosen, list(filled.labels) if hits.wanted else [])


def _clips(audio: Sequence[str], chosen: str | None) -> dict[str, str]:
    """Return the inputs that play the clips, by their marks."""
    families = [family for family in _families(audio).values() if len(family) > 1]
    if header_key(chosen or "") in map(header_key, audio):
        families = [each for each in families if header_key(chosen or "") in map(header_key, each.values())]
    return max(families, key=len, default={})


def _readings(name: str) -> Iterator[tuple[str, str]]:
    """Yield each word or number in a name, the last first, with the rest of the name."""
    for word in reversed(list(_WORD.finditer(name[:200]))):
        before, after = name[: word.start()].rstrip("-_ "), name[word.end() :]
        rest = before + (after.lstrip("-_ ") if before.endswith(".") else after)
        yield str(int(word[0])) if word[0].isdigit() else word[0].lower(), rest.strip("-_ ")


def _families(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Group the names that differ in one word or number, by what they share and then by that mark."""
    families: dict[str, dict[str, str]] = {}
    for name in names:
        for mark, stem in _readings(name):
            families.setdefault(stem, {})[mark] = name
    return families


def _as_in(names: Iterable[str], marks: list[str]) -> list[str]:
    """A form often counts from 0 where its inputs count from 1."""
    whole = [
        sorted(family, key=natural_order)
        for family in _families(names).values()
        if len(family) == len(marks) and "".join(family).isdigit()
    ]
    return min(whole) if whole and marks not in whole and "".join(marks).isdigit() else marks


def _slots(names: Collection[str], marks: Sequence[str]) -> Slots:
    families, slots = _families(names), {}
    for name in names:
        # Five numbered questions are not about two clips.
        fitting = [
            (mark, stem)
            for mark, stem in _readings(name)
            if mark in marks and set(filter(str.isdigit, families[stem])) <= set(marks)
        ]
        if fitting:
            mark, stem = max(fitting, key=lambda reading: len(families[reading[1]]))
            slots[name] = marks.index(mark), stem or "answer"
    return slots


def _of_slot(form: Form, questions: Slots, boxes: Slots, slot: int) -> Form:
    kept: dict[str, Boxes] = {}
    for question, ticks in form.items():
        if question in questions and questions[question][0] == slot:
            kept[questions[question][1]] = ticks
        elif own := {boxes[box][1]: ticks[box] for box in ticks if box in boxes and boxes[box][0] == slot}:
            kept[question] = own
    return kept


def _stacked(table: Table, names: Sequence[str], inputs: Slots, used: list[int]) -> Table:
    columns = {name: [table[name]] * len(used) for name in names if name not in inputs}
    empty = Column(pl.Series([""]), np.zeros(len(table.rows), np.uint8))
    for name, (slot, stem) in inputs.items():
        if slot in used:
            columns.setdefault(stem, [empty] * len(used))[used.index(slot)] = table[name]
    return Table({name: _interleaved(parts) for name, parts in columns.items()}, table.rows.repeat(len(used)))


def _interleaved(parts: Sequence[Column]) -> Column:
    offsets = np.cumsum([0, *(len(part.values) for part in parts)])
    codes = np.stack([part.codes + offset for part, offset in zip(parts, offsets, strict=False)], axis=1)
    values = pl.concat([part.values for part in parts])
    return Column(values, codes.ravel()).renamed(values)


def _check_one_clip(
    labels: Mapping[str, set[str]], questions: Sequence[str], audio: Sequence[str], context: Context
) -> None:
    stems = {name: {stem for _, stem in _readings(name) if stem} for name in questions}
    for one, other in combinations(questions, 2):
        if (labels[one] & labels[other] or stems[one] & stems[other]) and not is_polar(labels[one], context):
            raise InvalidInput(
                f"{one[:60]!r} and {other[:60]!r} seem to ask the same, and their names do not say which "
                f"of {listing(audio)} each is about. Import the file once for each clip, with `clip_column` "
                "set to it and `tag_columns` to its question."
            )
