"""The path that a volunteer took through a Zooniverse workflow, and what it says of the questions off it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from earwitness.answers import NOT_ASKED, UNTICKED, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.table import Codes, Mask
from earwitness.formats.cells.tag_names import MISSING_WORDS, NO_TAG_WORDS
from earwitness.formats.cells.verdicts import verdict_of
from earwitness.formats.context import Context, Draft
from earwitness.formats.tools.questions import Questions
from earwitness.formats.tools.zooniverse.workflows import Classification, Step, Version
from earwitness.names import tag_key

Answer = tuple[str, str]  # a question and a label
_NOTHING = re.compile(r"(?i)\W*(no|none|nothing|silen(ce|t)|empty)\b")
_NO_OPINION = re.compile(
    r"(?i)\b(unsure|not sure|uncertain|maybe|skip|broken|(n.?t|not|no) (know|tell|say|idea|play|load)\b)"
    r"|n.t (know|tell|say|play|load)\b|\bcannot (tell|say|play)\b"
)


@dataclass
class _Way:
    """What those who answered a question also did."""

    earlier: set[Step] = field(default_factory=set)
    steps: set[Step] = field(default_factory=set)

    @cached_property
    def answers(self) -> set[Answer]:
        return {(step.question, label) for step in self.steps for label in step.labels or ()}

    @cached_property
    def before(self) -> set[str]:
        return {step.question for step in self.earlier}

    @cached_property
    def beside(self) -> set[str]:
        return {question for question, _ in self.answers}


def along_paths(
    draft: Draft, distinct: Sequence[Classification], codes: Codes, questions: Questions, context: Context
) -> Draft:
    """A tag is a no for those who saw its question, and for those whose earlier answer ruled it out."""
    place = {tag_key(tag): at for at, tag in enumerate(draft.tags)}
    seen, ruled_out = np.zeros((2, len(distinct), len(place)), bool)
    speaks, gates = np.zeros(len(distinct), bool), set[Answer]()
    for question in questions.chosen:
        keys = map(tag_key, questions.forms.labels[question])
        tags = [place[key] for key in keys if key in place]
        steps = [_step(classification.steps, question) for classification in distinct]
        answered = np.array([step is not None and step.labels is not None for step in steps])
        seen[np.ix_([step is not None and step.is_whole for step in steps] & answered, tags)] = True
        speaks |= answered
        if not answered.all() and context.options.asked != "listed":
            closed = dict(_closing_answers(distinct, steps))
            ruled_out[np.ix_(list(closed), tags)] = speaks[list(closed)] = True
            gates.update(closed.values())
    votes = draft.votes
    if not context.options.asked and not seen.all():
        votes[(votes == UNTICKED) & ~seen[codes]] = NOT_ASKED
        votes[(votes == NOT_ASKED) & ruled_out[codes]] = UNTICKED
    if context.single and gates:
        draft = _choosing_none(draft, np.asarray(ruled_out.any(axis=1))[codes], min(gates)[1], context)
    context.remarks += [
        f"The answer {label[:60]!r} to {questions.forms.wording.get(gate, gate)[:80]!r} leads past a "
        "question on tags, and counts as no to those tags."
        for gate, label in sorted(gates)[:10]
    ]
    return replace(draft, unasked=~speaks[codes])


def _choosing_none(draft: Draft, is_closed: Mask, answer: str, context: Context) -> Draft:
    """A single choice cannot be no to every tag, and to skip such answers would let one tick be a label."""
    is_empty = is_closed & ~(draft.votes == YES).any(axis=1)
    if not is_empty.any():
        return draft
    known = (*context.project_tags, *draft.tags)
    none = next((tag for tag in known if tag_key(tag) in set(NO_TAG_WORDS) - set(MISSING_WORDS)), None)
    if none is None:
        raise InvalidInput(
            f"Row {draft.who.rows[is_empty.argmax()]}: an answer such as {answer[:60]!r} rules out every "
            "tag, but the project is single-choice. Add a tag 'none' to it, or use a multiple-choice "
            "project. To skip such answers, set `asked` to listed."
        )
    tags = list(dict.fromkeys([*draft.tags, none]))
    votes = np.pad(draft.votes, ((0, 0), (0, len(tags) - len(draft.tags))), constant_values=UNTICKED)
    votes[is_empty, tags.index(none)] = YES
    return replace(draft, tags=tags, votes=votes)


def _step(steps: Sequence[Step], question: str) -> Step | None:
    for step in steps:
        if step.question == question:
            return step
    return None


def _closing_answers(
    distinct: Sequence[Classification], steps: Sequence[Step | None]
) -> Iterator[tuple[int, Answer]]:
    """Find who gave an answer that never leads to the question. `steps` has each one's answer to that."""
    ways: dict[Version, _Way] = defaultdict(_Way)
    for (version, path), step in zip(distinct, steps, strict=True):
        if step and step.labels is not None:
            ways[version].earlier.update(path[: path.index(step)])
            ways[version].steps.update(path)
    anywhere = _Way()
    for way in ways.values():
        anywhere.earlier |= way.earlier
        anywhere.steps |= way.steps
    for at, ((version, path), step) in enumerate(zip(distinct, steps, strict=True)):
        if (step and step.labels is not None) or not all(each.is_whole for each in path):
            continue
        way = ways.get(version, anywhere)
        others = ((each.question, label) for each in path for label in each.labels or ())
        for gate, label in (answer for answer in others if answer not in way.answers):
            is_instead = version in ways and gate not in way.beside
            # Beside a question that was shown and passed over, only a box such as `Nothing here` answers it.
            if (is_instead and _NOTHING.match(label)) if step else (is_instead or gate in way.before):
                if verdict_of(label) != NOT_ASKED and not _NO_OPINION.search(label):
                    yield at, (gate, label)
                break


def without_lost(
    draft: Draft, distinct: Sequence[Classification], codes: Codes, questions: Questions, context: Context
) -> Draft:
    """Skip the classifications whose answer the export lost, or holds under another question's words."""
    wanted = {"", *questions.chosen}  # An error does not say which task it stands for.
    is_lost = np.array(
        [any(not step.is_whole and step.question in wanted for step in steps) for _, steps in distinct]
    )[codes]
    if draft.unasked is None or not is_lost.any():
        return draft
    if partly := int((is_lost & ~draft.unasked).sum()):
        context.remarks.append(
            f"Answers of which Zooniverse could not name a part: {partly:,}. Only the rest of each counts."
        )
    kept = ~(is_lost & draft.unasked)
    context.skip(draft.who.rows[~kept], "has an answer that does not fit its workflow version")
    return draft.take(kept)
