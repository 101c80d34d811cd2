"""A Zooniverse workflow is edited while it runs, so its versions can ask different things."""

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import by_key, listing
from earwitness.formats.cells.table import Codes, Table
from earwitness.formats.context import Context
from earwitness.formats.tools.questions import Form, Questions, several_questions
from earwitness.names import tag_key


class Version(NamedTuple):
    workflow: str
    numbers: tuple[int, ...]
    name: str


class Step(NamedTuple):
    """The answer to one question."""

    question: str
    wording: str
    labels: tuple[str, ...] | None  # None for no answer
    is_whole: bool = True  # not if the export lost a part of it


class Classification(NamedTuple):
    version: Version
    steps: Sequence[Step]

    @property
    def form(self) -> Form:
        form: dict[str, dict[str, bool]] = {}
        for step in self.steps:
            if step.labels is not None:
                form.setdefault(step.question, {}).update(dict.fromkeys(step.labels, True))
        return form


def versions_in(table: Table) -> tuple[list[Version], Codes]:
    """Return the versions, earliest first in each workflow, and each row's index among them."""
    keys = by_key(table)
    columns = [keys.get("workflowid"), keys.get("workflowversion")]
    _, codes = table.combinations([name for name in columns if name])
    versions = []
    for row in np.unique(codes, return_index=True)[1].tolist():
        workflow, name = (table[column].cell(row) if column else "" for column in columns)
        versions.append(Version(workflow, _numbers(name), name.replace(",", ".")))
    order = sorted(range(len(versions)), key=versions.__getitem__)
    return [versions[at] for at in order], np.argsort(order)[codes]


def _numbers(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall("[0-9]{1,9}", name)))


def of_chosen_versions(table: Table, context: Context) -> Table:
    context.use("version", by_key(table).get("workflowid"), by_key(table).get("workflowversion"))
    if not context.options.workflow_versions:
        return table
    versions, codes = versions_in(table)
    kept = np.zeros(len(versions), bool)
    for wanted in re.split(r"[,\s]+", " ".join(context.options.workflow_versions).strip()):
        if not any(found := [_is_wanted(version, wanted) for version in versions]):
            names = listing(dict.fromkeys(version.name for version in versions), 30)
            raise InvalidInput(
                f"`workflow_versions` has {wanted[:60]!r}, but the file has {names}. Choose one."
            )
        kept |= found
    return context.drop(table, ~kept[codes], "is of another workflow version")


def _is_wanted(version: Version, wanted: str) -> bool:
    """`2.4`, all of `2`, the range `2.4-9`, or one workflow's `1234/2.4`."""
    workflow, _, wanted = wanted.rpartition("/")
    if workflow not in ("", version.workflow):
        return False
    if not (match := re.fullmatch(r"([0-9.]+)(?:-([0-9.]+))?", wanted)):
        return fnmatch.fnmatchcase(version.name, wanted)
    first, last = _numbers(match[1]), _numbers(match[2] or match[1])
    return first <= version.numbers and version.numbers[: len(last)] <= last


@lru_cache(1000)
def _words(wording: str) -> str:
    """Pictures, links, emphasis and punctuation do not change a question."""
    return " ".join(
        re.findall(r"[^\W_]+", re.sub(r"!\[[^\]\[]*\]|\([^()]*://[^()]*\)", "", wording).casefold())
    )


def steps_by_version(distinct: Sequence[Classification]) -> list[tuple[Version, Step]]:
    steps: dict[Version, dict[int, Step]] = {}
    for version, path in distinct:
        steps.setdefault(version, {}).update(zip(map(id, path), path, strict=True))
    return [(version, step) for version in steps for step in steps[version].values()]


def strays(steps: Sequence[tuple[Version, Step]], counts: Sequence[int]) -> set[tuple[Version, str, str]]:
    """A version words a question in one way. Now and then a row holds an answer to some other question."""
    uses: dict[tuple[Version, str], Counter[str]] = {}
    for (version, step), count in zip(steps, counts, strict=True):
        if step.wording:
            uses.setdefault((version, step.question), Counter())[_words(step.wording)] += count
    usual = {key: words for key, found in uses.items() for words in found if 2 * found[words] > found.total()}
    return {
        (version, question, wording)
        for version, question, wording in {(version, *step[:2]) for version, step in steps if step.wording}
        if usual.get((version, question), _words(wording)) != _words(wording)
    }


def check_wording(steps: Sequence[tuple[Version, Step]], questions: Questions, context: Context) -> None:
    """Votes on two different questions must not be pooled."""
    uses: dict[str, dict[str, tuple[str, dict[Version, None]]]] = {name: {} for name in questions.chosen}
    for version, step in steps:
        if step.wording and step.question in uses:
            uses[step.question].setdefault(_words(step.wording), (step.wording, {}))[1][version] = None
    for question, found in uses.items():
        if len(found) > 1:
            _reworded(question, list(found.values()), {version for version, _ in steps}, context)
    labels = questions.forms.labels
    for one, other in combinations([] if context.options.questions else filter(uses.get, uses), 2):
        is_apart = (
            one.rpartition("/")[0] != other.rpartition("/")[0] and uses[one].keys() != uses[other].keys()
        )
        if (
            is_apart
            and set(map(tag_key, labels[one])) & set(map(tag_key, labels[other])) & context.spelling.keys()
        ):
            raise several_questions(questions.chosen, questions.forms.wording)


def _reworded(
    question: str, uses: list[tuple[str, dict[Version, None]]], versions: set[Version], context: Context
) -> None:
    said = ", and ".join(
        f"{wording[:80]!r} in version {listing(version.name for version in found)}"
        for wording, found in uses[:6]
    )
    if context.options.workflow_versions:
        context.remarks.append(f"{question!r} was read as one question, though it is {said}.")
        return
    if any(one.keys() & other for (_, one), (_, other) in combinations(uses[:100], 2)):
        fix = "Remove the rows whose question is not about your tags."
    else:
        fix = "Set `workflow_versions` to the versions whose question is about your tags."
    first, last = (end(versions, key=lambda version: version.numbers) for end in (min, max))
    every = f"{first.name}-{last.name}" if first.numbers else "*"
    raise InvalidInput(
        f"The question {question!r} is {said}. {fix} "
        f"If all mean the same, set `workflow_versions` to {every}."
    )
