"""Which columns of Label Studio's flat export hold answers, and which the task's own data."""

from contextlib import suppress

from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import is_bookkeeping, picked
from earwitness.formats.cells.table import Table
from earwitness.formats.context import Context
from earwitness.formats.tools.label_studio.controls import Results
from earwitness.formats.tools.questions import is_polar, several_questions
from earwitness.formats.tools.yes_or_no import is_judgement, is_proposal


def control_columns(table: Table, steady: list[str], context: Context) -> list[str]:
    """Only their values tell. `steady` are the columns that are the same in all of a task's annotations."""
    names, options = table.names, context.options
    if options.value_column:
        return picked(names, [*options.tag_columns, options.value_column])
    if options.questions:
        return picked(names, options.questions)
    named_as_tags = list(filter(context.knows, names))
    samples = {name: table[name].values.head(5000) for name in names if context.project_tags}
    found = [name for name, cells in samples.items() if any(_holds_tags(cell, context) for cell in cells)]
    as_json = [
        name for name in names if table[name].values.str.contains('"(choices|labels|taxonomy)":').any()
    ]
    proposals = [name for name in steady if name not in as_json and (name in found or is_proposal(name))]
    if (
        proposals
        and set(found + as_json) <= set(proposals)
        and (verdict := _verdict(table, proposals[0], context))
    ):
        return [verdict]
    if not found and not named_as_tags:
        found = as_json or [name for name in names if not is_bookkeeping(name)]
    if len(found) > 1:
        raise several_questions(found, {})
    return list(dict.fromkeys(found + named_as_tags))


def _verdict(table: Table, tag: str, context: Context) -> str | None:
    """Beside a yes or no, a column of tags may be what the task showed, and not what the annotator chose."""
    labels = {name: set(table[name].values.head(20)) - {""} for name in table if not context.knows(name)}
    polar = [
        name
        for name, texts in labels.items()
        if is_polar(texts, context) and (is_judgement([name]) or not is_bookkeeping(name))
    ]
    judging = [name for name in polar if is_judgement([name, *labels[name]])]
    if polar and len(judging) != 1:
        verdict, tag = (judging or polar)[0][:60], tag[:60]
        raise InvalidInput(
            f"{verdict!r} holds yes and no. If that is a vote on the tag in {tag!r}, set `value_column` to "
            f"{verdict!r}. If annotators chose those tags, set `tag_columns` to {tag!r}."
        )
    return judging[0] if judging else None


def _holds_tags(cell: str, context: Context) -> bool:
    results = Results()
    with suppress(InvalidInput):  # A column that is not the control may hold anything.
        results.in_cell("", cell)
    paths = (path for result in results.distinct for path in result.paths)
    return any(context.knows(path[-1]) or context.knows("/".join(path)) for path in paths)
