"""Questions of yes or no about a tag that they do not list, as when people check a detector's finds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import TAG, header_key, listing, picked
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.cells.verdicts import is_negative, is_plain_verdict
from earwitness.formats.context import Context
from earwitness.formats.tools.questions import Boxes, Forms, answer_on, is_polar
from earwitness.formats.tools.tasks import bare
from earwitness.names import tag_key

_JUDGING = re.compile(
    r"(?i)correct|verdict|valid|confirm|verif|accept|reject|agree|wrong|positive|presen[tc]"
)
_PROPOSAL = re.compile(
    r"(predicted|proposed|detected|suggested|target|common|scientific)(name|species|label|class|tag)"
    r"|prediction|target"
)
_NEGATION = re.compile(r"\b(no|not|without|absent|missing|free|other|besides|except)\b|n.t\b")


def is_judgement(texts: Iterable[str]) -> bool:
    """Whether a question or its answers show that it is about the task's tag, and not about noise, say."""
    return any(map(_JUDGING.search, texts))


def is_proposal(field: str) -> bool:
    return TAG.is_like(bare(field)) or bool(_PROPOSAL.fullmatch(header_key(bare(field))))


def with_checks(
    forms: Forms, fields: Table, wanted: Sequence[str], context: Context
) -> tuple[Forms, Sequence[str], str | None]:
    """Return the forms with such answers as boxes, the wanted questions, and the field that names the tag."""
    options, labels = context.options, forms.labels
    named = [name for name in fields if header_key(bare(name)) == header_key(bare(options.tag_column or "/"))]
    if named and options.tag_column not in labels:
        wanted = [name for name in wanted if name != options.tag_column]
    wanted = [*wanted, *filter(None, [options.value_column])]
    asked_for = picked(list(labels), wanted)
    polar = [
        question
        for question in asked_for or labels
        if question not in forms.polar and not context.knows(question) and is_polar(labels[question], context)
    ]
    has_tags = any(map(context.knows, chain(labels, *labels.values())))
    if has_tags and not asked_for:
        polar = [name for name in polar if is_judgement([name, forms.wording.get(name, ""), *labels[name]])]
    if not polar:
        return forms, wanted, None
    if (len(polar) == 1 or not asked_for) and (
        field := _proposing(named or fields.names, fields, context, bool(named))
    ):
        context.use("tag", field)
        context.remarks.append(f"A yes or no is a vote on the tag in the task's {field[:60]!r}.")
        return _on_proposed(forms, polar, fields[field]), wanted, field
    return (forms if has_tags else _on_worded(forms, polar, context)), wanted, None


def _proposing(names: list[str], fields: Table, context: Context, is_chosen: bool) -> str | None:
    known = [name for name in names if any(map(context.knows, fields[name].values.head(5000)))]
    found = (
        names if is_chosen else list(filter(is_proposal, known)) or known or list(filter(is_proposal, names))
    )
    if len(found) > 1:
        raise InvalidInput(
            f"The answers are yes or no, and the tag could be in any of {listing(found)}. "
            "Set `tag_column` to the one that was asked about."
        )
    return found[0] if found else None


def _on_proposed(forms: Forms, questions: list[str], proposed: Column) -> Forms:
    tags = proposed.values.to_list()
    pairs, codes = np.unique(forms.codes.astype(np.int64) * len(tags) + proposed.codes, return_inverse=True)
    inverse = {name for name in questions if _asks_if_wrong(name, forms)}

    def answer(name: str, tag: str, boxes: Boxes) -> Boxes:
        return {key: is_yes != (name in inverse) for key, is_yes in answer_on(tag, boxes).items()}

    distinct = [
        {
            name: answer(name, tags[tag], boxes) if name in questions else boxes
            for name, boxes in forms.distinct[form].items()
        }
        for form, tag in (divmod(pair, len(tags)) for pair in pairs.tolist())
    ]
    return replace(forms, distinct=distinct, codes=codes, polar=forms.polar.union(questions))


def _asks_if_wrong(question: str, forms: Forms) -> bool:
    words = set(re.findall("[a-z]+", forms.wording.get(question, "").lower()))
    is_worded_so = bool(words & {"wrong", "incorrect", "absent"}) and not words & {
        "right",
        "correct",
        "present",
    }
    return (is_negative(question) or is_worded_so) and not any(map(is_plain_verdict, forms.labels[question]))


def _on_worded(forms: Forms, questions: list[str], context: Context) -> Forms:
    """`Is there a toad?` is about the project's `toad`."""
    tags = {}
    for question in questions:
        words = tag_key(forms.wording.get(question, ""))
        found = [tag for key, tag in context.spelling.items() if re.search(rf"\b{re.escape(key)}s?\b", words)]
        if len(found) == 1 and not _NEGATION.search(words):
            tags[question] = found[0]
            context.remarks.append(
                f"The answer to {forms.wording[question][:80]!r} is a vote on {found[0]!r}."
            )
    distinct = [
        {name: answer_on(tags[name], boxes) if name in tags else boxes for name, boxes in form.items()}
        for form in forms.distinct
    ]
    return replace(forms, distinct=distinct, polar=forms.polar.union(tags))
