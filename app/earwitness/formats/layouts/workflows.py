"""A Zooniverse workflow is edited while it runs, so its versions can ask different things."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from earwitness.errors import InvalidInput
from earwitness.formats.context import Context
from earwitness.formats.headers import by_key, listing
from earwitness.formats.layouts.questions import Form, several_questions
from earwitness.formats.table import Codes, Table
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
    is_survey: bool = False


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


def _worded(classification: Classification) -> Iterator[Step]:
    return (step for step in classification.steps if step.wording)


def wordings(distinct: Sequence[Classification]) -> dict[str, str]:
    """Return each question's latest wording."""
    return {step.question: step.wording for each in distinct for step in each.steps if step.wording}


def without_strays(distinct: list[Classification], counts: Sequence[int]) -> list[Classification]:
    """A version words a question in one way. Now and then a row holds an answer to some other question."""
    uses: dict[tuple[Version, str], Counter[str]] = {}
    for classification, count in zip(distinct, counts, strict=True):
        for step in _worded(classification):
            if (key := (classification.version, step.question)) not in uses:
                uses[key] = Counter()
            uses[key][_words(step.wording)] += count
    strays = {
        (*key, words)
        for key, found in uses.items()
        for words in found
        if found[words] < found.total() / 2 < max(found.values())
    }
    if not strays:
        return distinct

    def mended(version: Version, step: Step) -> Step:
        is_stray = (version, step.question, _words(step.wording)) in strays
        return Step(step.question, "", None, is_whole=False) if is_stray else step

    return [Classification(version, [mended(version, step) for step in steps]) for version, steps in distinct]


def check_wording(distinct: Sequence[Classification], chosen: Sequence[str], context: Context) -> None:
    """Votes on two different questions must not be pooled."""
    uses: dict[str, dict[str, tuple[str, dict[Version, None]]]] = {question: {} for question in chosen}
    tags: dict[tuple[str, str], set[str]] = {}
    for classification in distinct:
        for question, wording, labels, _, _ in classification.steps:
            if wording and question in uses:
                uses[question].setdefault(_words(wording), (wording, {}))[1][classification.version] = None
                tags.setdefault((classification.version.workflow, question), set()).update(labels or ())
    for question, found in uses.items():
        if len(found) > 1:
            _reworded(question, list(found.values()), context)
    if not context.options.questions:
        for (workflow, one), (another, other) in combinations(tags, 2):
            shared = set(map(tag_key, tags[workflow, one])) & set(map(tag_key, tags[another, other]))
            if (
                workflow != another
                and uses[one].keys() != uses[other].keys()
                and any(map(context.knows, shared))
            ):
                raise several_questions(chosen, wordings(distinct))


def _reworded(question: str, uses: list[tuple[str, dict[Version, None]]], context: Context) -> None:
    said = ", and ".join(
        f"{wording[:80]!r} in version {listing(version.name for version in versions)}"
        for wording, versions in uses[:6]
    )
    if context.options.workflow_versions:
        context.remarks.append(f"{question!r} was read as one question, though it is {said}.")
        return
    versions = sorted(
        (version for _, found in uses for version in found), key=lambda version: version.numbers
    )
    is_parted = len(versions) == len(set(versions))
    fix = (
        "Set `workflow_versions` to the versions whose question is about your tags."
        if is_parted
        else "Remove the rows whose question is not about your tags."
    )
    every = f"{versions[0].name}-{versions[-1].name}" if versions[0].numbers else "*"
    raise InvalidInput(
        f"The question {question!r} is {said}. {fix} "
        f"If all mean the same, set `workflow_versions` to {every}."
    )
