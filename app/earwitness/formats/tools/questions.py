"""What the labelling tools share: a form of several questions, of which some are about the tags."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl

from earwitness.answers import NO, NOT_ASKED, UNTICKED, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import is_bookkeeping, listing, picked
from earwitness.formats.cells.table import Codes, Column
from earwitness.formats.cells.tag_names import NO_TAG, index_tags
from earwitness.formats.cells.verdicts import verdict_of
from earwitness.formats.context import Context, Draft, Who, meaning
from earwitness.formats.limits import check_shape
from earwitness.names import tag_key

Boxes = dict[str, bool]  # whether each label was ticked
Form = Mapping[str, Boxes]  # by question


@dataclass(frozen=True)
class Forms:
    distinct: Sequence[Form]
    codes: Codes  # for each answer, its index in `distinct`
    wording: Mapping[str, str] = field(default_factory=dict)  # where the tool records it
    polar: frozenset[str] = frozenset()  # questions that say nothing of the tags that they have no box for

    @cached_property
    def labels(self) -> dict[str, set[str]]:
        labels: dict[str, set[str]] = {}
        for form in self.distinct:
            for question, boxes in form.items():
                labels.setdefault(question, set()).update(boxes)
        check_shape(len(self.distinct), len(labels))
        return labels


@dataclass(frozen=True)
class Questions:
    forms: Forms
    chosen: list[str]  # those that are about the tags


def choose_questions(forms: Forms, wanted: Sequence[str], context: Context) -> Questions:
    asked_for = picked(list(forms.labels), wanted)
    if tags := _yes_or_no_questions(forms, asked_for, context):
        distinct = [
            {name: answer_on(name, boxes) if name in tags else boxes for name, boxes in form.items()}
            for form in forms.distinct
        ]
        forms = replace(forms, distinct=distinct, polar=forms.polar | tags)
    labels = forms.labels | {name: {name} for name in tags}
    chosen = asked_for or _likely(labels, forms, context)
    context.use("tags", *chosen)
    context.ignored += [question for question in labels if question not in chosen]
    return Questions(forms, chosen)


def tally(layout: str, who: Who, questions: Questions, context: Context) -> Draft:
    forms, chosen = questions.forms, questions.chosen
    boxes_of = [form.get(question, {}) for question in chosen for form in forms.distinct]
    question_of, form_of = np.divmod(
        np.repeat(np.arange(len(boxes_of)), list(map(len, boxes_of))), len(forms.distinct)
    )
    texts = [label for boxes in boxes_of for label in boxes]
    ticked = np.array([tick for boxes in boxes_of for tick in boxes.values()], np.bool_)
    first_rows = np.zeros(len(forms.distinct), np.int64)
    first_rows[forms.codes[::-1]] = who.rows[::-1]
    tags, places = index_tags(Column.of(texts), first_rows[form_of], len(who.rows), context)

    # A question that records its empty boxes shows which tags were asked.
    has_noes = np.array([question in forms.polar for question in chosen], np.bool_)
    has_noes[question_of[~ticked]] = True
    unlisted = context.unmarked(NOT_ASKED if has_noes.any() else UNTICKED)
    votes = np.full((len(forms.distinct), len(tags)), unlisted, np.int8)
    votes[:, np.unique(places[~has_noes[question_of] & (places != NO_TAG)])] = context.unmarked(UNTICKED)
    is_marked = np.zeros(votes.shape, bool)
    for vote, boxes_with_it in ((NO, ~ticked), (YES, ticked)):
        index = boxes_with_it & (places != NO_TAG)
        votes[form_of[index], places[index]] = vote
        is_marked[form_of[index], places[index]] = True
    votes = votes[forms.codes]
    if unlisted == NO and forms.polar.issuperset(chosen):
        # A person's answer on one tag must not take back their answer on another.
        is_later = ~pl.Series(who.pair_keys()).is_first_distinct().to_numpy()
        votes[is_later[:, None] & ~is_marked[forms.codes]] = NOT_ASKED
    subject = (
        "An empty box counts as no. A tag with no box" if has_noes.any() else "A tag that was not ticked"
    )
    return Draft(layout, who, tags, votes, unlisted, meaning(subject, unlisted))


def is_polar(labels: Collection[str], context: Context) -> bool:
    """Whether a question is answered with yes, no and perhaps `unsure`."""
    marks = [verdict_of(text) for text in labels if not context.knows(text)]
    decided = marks.count(YES) + marks.count(NO)
    return 2 * decided > len(labels) - marks.count(NOT_ASKED)


def answer_on(tag: str, boxes: Boxes) -> Boxes:
    """Turn the answer to a question of yes or no into the tag's box."""
    marks = {verdict_of(label) for label, ticked in boxes.items() if ticked}
    is_lone_box = [verdict_of(label) for label in boxes] == [YES]
    return {tag: YES in marks} if is_lone_box or marks in ({YES}, {NO}) else {}


def _yes_or_no_questions(forms: Forms, asked_for: list[str], context: Context) -> set[str]:
    """Find the questions that are named after a tag."""
    return {
        question
        for question, texts in forms.labels.items()
        if (context.knows(question) or (question in asked_for and len(asked_for) > 1))
        and question not in forms.polar
        and is_polar(texts, context)
    }


def _likely(labels: dict[str, set[str]], forms: Forms, context: Context) -> list[str]:
    keys = {question: set(map(tag_key, texts)) for question, texts in labels.items() if texts}
    fitting = [question for question in keys if not keys[question].isdisjoint(context.spelling)]
    candidates = fitting or [question for question in keys if not is_bookkeeping(question)] or list(labels)
    if not candidates:
        raise InvalidInput("No answer in the file holds a choice of tags. Check that it is the right export.")
    # Questions on different tags add up. Two on the same tag ask different things about it.
    together = {tuple(question for question in form if question in fitting) for form in forms.distinct}
    overlap = any(keys[one] & keys[other] for asked in together for one, other in combinations(asked, 2))
    if len(candidates) > 1 and (overlap or not fitting):
        raise several_questions(candidates, forms.wording)
    return candidates


def several_questions(names: Sequence[str], wording: Mapping[str, str]) -> InvalidInput:
    said = "".join(f" {name[:60]!r} is {wording[name][:60]!r}." for name in names[:12] if name in wording)
    return InvalidInput(
        f"The tags could be in any of {listing(names)}. Set `tag_columns` to those that hold them.{said}"
    )
