"""From a tool's tasks and the forms that were filled in on them, to votes."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from earwitness import timing
from earwitness.formats.cells.table import Table
from earwitness.formats.cells.times import find_spans, in_segments
from earwitness.formats.cells.timing import Times, rounds_in
from earwitness.formats.context import Context, Draft, Who
from earwitness.formats.tools.namesakes import check_namesakes
from earwitness.formats.tools.questions import Forms, Questions, choose_questions, tally
from earwitness.formats.tools.tasks import Named, Tasks, bare
from earwitness.formats.tools.yes_or_no import with_checks


def read_answers(
    layout: str,
    tasks: Tasks,
    annotators: Named | None,
    forms: Forms,
    wanted: Sequence[str],
    context: Context,
    times: Times,
) -> tuple[Draft, Questions]:
    """`wanted` are the questions that the user has chosen, if any."""
    used = list(context.columns.get("clip", []))
    table = Table({"": tasks.clips[1]} | dict([annotators] if annotators else []), tasks.fields.rows)
    who = context.who(table, "", annotators[0] if annotators else None)
    context.columns["clip"] = used
    tasks = replace(tasks, fields=_heeded(tasks.fields, context))
    recordings, who = who.clips, _in_segments(tasks, who, context)
    forms, wanted, proposing = with_checks(forms, tasks.fields, wanted, context)
    questions = choose_questions(forms, wanted, context)
    if not context.options.join_namesakes:
        check_namesakes(tasks, recordings, who, proposing, context)
    rounds = rounds_in(tasks.fields, {bare(name): name for name in tasks.fields}, context)
    who = replace(who, timing=timing.frame(len(who.rows), **times._asdict(), round=rounds))
    return tally(layout, who, questions, context), questions


def _heeded(fields: Table, context: Context) -> Table:
    patterns = [pattern.lower() for pattern in context.options.ignore_columns]
    return fields.select(name for name in fields if not any(fnmatchcase(name.lower(), p) for p in patterns))


def _in_segments(tasks: Tasks, who: Who, context: Context) -> Who:
    """Where each file has one start, that is its place in the recording from which it was cut."""
    options = context.options
    chosen = (options.start_column, options.end_column)
    names = {name if name in chosen else bare(name): name for name in tasks.fields}
    fields = Table({key: tasks.fields[name] for key, name in names.items()}, who.rows)
    spans = find_spans(fields, who, context)
    if spans is None or (tasks.ids and tasks.ids[0] == tasks.clips[0]):
        return who
    if not (spans.several or context.has_segments or any(chosen)):
        context.remarks.append(
            f"Each file has one {spans.columns[0][:60]!r}, and was taken to be cut to it already. "
            "If the tasks are about parts of the files, set `start_column` to it."
        )
        return who
    who = in_segments(who, spans, context, are_windows=True) or who
    if "segment" in context.columns:
        context.columns["segment"] = [names[key] for key in context.columns["segment"]]
    return who
