"""Find the layout of one file or sheet, read it, and report on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from earwitness.answers import YES, Answers
from earwitness.errors import InvalidInput
from earwitness.formats import trees
from earwitness.formats.cells.headers import listing
from earwitness.formats.cells.stray_rows import tidied, without_ignored
from earwitness.formats.cells.table import Table, load_table
from earwitness.formats.containers.contents import Contents
from earwitness.formats.context import Context, Draft, Hits
from earwitness.formats.exports.votes import is_export
from earwitness.formats.gold import divide, no_votes
from earwitness.formats.report import Counts, Report
from earwitness.formats.tables import plain
from earwitness.formats.tables.layouts import matrix
from earwitness.formats.tools import mats
from earwitness.formats.tools.label_studio.export import is_label_studio, read_flat, read_tasks
from earwitness.formats.tools.mturk.export import is_mturk, read_mturk
from earwitness.formats.tools.prodigy.export import is_prodigy, read_prodigy
from earwitness.formats.tools.zooniverse.export import is_zooniverse, read_zooniverse

_TOOLS = {
    "zooniverse": (is_zooniverse, read_zooniverse),
    "mturk": (is_mturk, read_mturk),
    "label-studio": (is_label_studio, read_flat),
    "prodigy": (is_prodigy, read_prodigy),
}


@dataclass(frozen=True)
class Reading:
    answers: Answers | None
    gold: Answers | None
    clips: pl.DataFrame | None  # name, split and group; null where the file does not say
    report: Report
    hits: Hits | None = None


def read_one(opener: Callable[[], Contents], context: Context) -> Reading:
    options, contents = context.options, opener()
    context.skip(contents.title_rows, "above the header")
    document, table = contents.document, load_table(contents)
    if options.ignore_columns and table.names:
        table = without_ignored(table, context)
    contents = replace(contents, blocks=(), document=None)  # Frees the decoded text.
    draft, clips = (_read_document(document, context), None) if document else _read_table(table, context)
    ignored = context.unused(table) + context.ignored
    del document, table

    answers, gold = divide(draft, context) if draft else (None, None)
    tags = draft.tags if draft else []
    if answers and answers.who.annotators:
        _remark_on_namesakes(answers.who.annotators.values, context)
    if (
        answers
        and answers.events is None
        and options.annotator
        and (silent := int((answers.votes != YES).all(axis=1).sum()))
    ):
        # A person's own file often starts as a list of all the clips.
        context.remarks.append(
            f"Answers that tick no tag: {silent:,}. Remove any rows whose clips were not listened to."
        )
    report = Report(
        layout=draft.layout if draft else "clips" if options.kind == "clips" else "wide",
        container=contents.container,
        encoding=contents.encoding,
        sheet=contents.sheet,
        columns=context.columns,
        ignored_columns=ignored,
        counts=_count(answers, gold, clips),
        tags=tags,
        new_tags=[tag for tag in tags if not context.knows(tag)],
        parents=trees.reported(tags, context),
        skipped=context.skipped,
        unticked=draft.unticked if draft else "",
        remarks=context.remarks,
    )
    return Reading(_answers(answers), _answers(gold), clips, report, context.hits)


def _read_document(records: list[Any], context: Context) -> Draft:
    has_tasks = any(
        isinstance(record, dict) and isinstance(record.get("data"), dict) for record in records[:100]
    )
    layout = "label-studio" if has_tasks else "mats"
    if context.options.format not in (None, layout) or context.options.kind == "clips":
        raise InvalidInput(f"The file holds answers in the {layout} layout. Leave out `format` and `kind`.")
    return read_tasks(records, context) if has_tasks else mats.read_mats(records, context)


def _read_table(table: Table, context: Context) -> tuple[Draft | None, pl.DataFrame | None]:
    options = context.options
    if len(table.rows) == 0:
        marked_nothing = options.annotator and (options.heard or context.listened is not None)
        if marked_nothing or is_export(table) or not table.names:
            context.remarks.append("The file holds an empty table.")
            context.use("header", *table)
            return None, None
        raise InvalidInput(
            "The file has no rows below its header. Check that it is the right one."
            + " If its annotator marked nothing, say what was heard with `heard` or `listened`."
            * bool(options.annotator)
        )
    table = tidied(table, context)
    if len(table.rows) == 0:
        raise no_votes(context)
    if options.format == "mats":
        raise InvalidInput(
            "A MATS file lists `files`, each with `filename` and `annotations`. This has none."
        )
    if options.kind != "clips":
        if options.format == "mace":
            return matrix.read_mace(table, context), None
        for layout, (fits, read_tool) in _TOOLS.items():
            if options.format == layout or (options.format is None and fits(table)):
                return read_tool(table, context), None
    return plain.read_plain(table, context)


def _remark_on_namesakes(names: pl.Series, context: Context) -> None:
    """Names that differ only in case, or by the `.0` that pandas adds, are often one person."""
    lowered = names.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".0")
    if len(alike := lowered.filter(lowered.is_duplicated())):
        context.remarks.append(
            f"{listing(names.filter(lowered == alike.min()).sort())} count as different annotators. "
            "If they are one person, spell them alike in the file."
        )


def _answers(draft: Draft | None) -> Answers | None:
    if draft is None:
        return None
    who = draft.who
    annotators = who.annotators.text().alias("annotator") if who.annotators else None
    return Answers(
        who.clips.text().alias("clip"),
        annotators,
        draft.tags,
        draft.votes,
        draft.unlisted,
        who.rows,
        who.timing,
        draft.events,
    )


def _count(answers: Draft | None, gold: Draft | None, clips: pl.DataFrame | None) -> Counts:
    names = [draft.who.clips.values for draft in (answers, gold) if draft]
    who = answers.who if answers else None
    return Counts(
        answers=len(who.rows) if who else 0,
        repeats=len(who.rows) - pl.Series(who.pair_keys()).n_unique() if who else 0,
        gold=len(gold.who.clips.values) if gold else 0,
        clips=len(clips) if clips is not None else pl.concat(names).n_unique() if names else 0,
        annotators=len(who.annotators.values) if who and who.annotators else 0,
    )
