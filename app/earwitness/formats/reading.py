"""Read a file of annotations, gold or clips, in whichever layout it has."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import PurePath
from typing import Any

import polars as pl

from earwitness import timing
from earwitness.answers import YES, Answers
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import listing
from earwitness.formats.cells.stray_rows import tidied, without_ignored
from earwitness.formats.cells.table import Table, load_table
from earwitness.formats.containers.contents import Contents
from earwitness.formats.containers.opening import open_file
from earwitness.formats.context import Context, Draft, Hits
from earwitness.formats.exports.votes import is_export
from earwitness.formats.gold import divide, no_votes
from earwitness.formats.listening import OF_LISTENED, with_silences
from earwitness.formats.options import ReadOptions
from earwitness.formats.per_annotator import distinct_tags, joined_answers, joined_clips, joined_report
from earwitness.formats.report import Counts, Report
from earwitness.formats.tables import plain
from earwitness.formats.tables.layouts import matrix
from earwitness.formats.timed import folders
from earwitness.formats.timed.gathering import gather
from earwitness.formats.timed.joining import open_folder
from earwitness.formats.timed.recordings import Recordings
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


def read(
    data: bytes | Mapping[str, bytes],
    options: ReadOptions,
    project_tags: Sequence[str] = (),
    single: bool = False,
    name: str = "",
    *,
    listened: bytes | None = None,
    has_segments: bool = False,
    recordings: Callable[[], Mapping[str, bool]] = dict,
) -> Reading:
    """Read a file for a project, or with no `project_tags`, for a new one.

    Tags that the project lacks are returned like the others, and listed in the report.
    `data` can also hold a file per annotator, under their names. `listened` says who heard which clips.
    `recordings` gives the project's, each with whether it has answers. Only timed marks need them.
    """
    whole = Context(options, project_tags, single, has_segments, listened)
    stored = cache(lambda: Recordings(recordings()))
    if isinstance(data, bytes) and (files := folders.files_of(data, name, options)) is not None:
        return _read_folder(files, whole, stored())
    return _on_recordings(_read_file(data, PurePath(name).suffix or name, whole), stored, options)


def _read_folder(files: Mapping[str, bytes], whole: Context, stored: Recordings) -> Reading:
    tables, audio, others = folders.sorted_files(files)
    folder = open_folder(tables, whole.options)
    found = gather(folder, whole.options, stored, audio)
    context = replace(
        whole, options=found.options, is_folder=True, remarks=[found.remark] if found.remark else []
    )
    if others:
        context.remarks.append(
            f"Files that were not read, by their names: {len(others):,}, as {listing(others, 3)}."
        )
    try:
        reading = _read_one(lambda: found.contents, context)
        if found.is_per_recording and reading.hits == "events":
            reading = replace(reading, hits="files")
        people = found.people or [whole.options.annotator or ""] * bool(whole.options.annotator)
        reading = _on_recordings(_completed(reading, people, whole), lambda: stored, whole.options)
    except InvalidInput as error:
        raise (
            error if str(error).startswith(OF_LISTENED) else type(error)(folder.placed(str(error)))
        ) from None
    folders.place_rows(reading.report, folder)
    answers, gold = (part and folders.with_files(part, folder) for part in (reading.answers, reading.gold))
    return replace(reading, answers=answers, gold=gold)


def _on_recordings(reading: Reading, stored: Callable[[], Recordings], options: ReadOptions) -> Reading:
    def placed(answers: Answers | None) -> Answers | None:
        if answers is None or answers.events is None or reading.report["layout"] in _TOOLS:
            return answers
        if not options.audio_later:
            stored().check_known(answers)
        return stored().renamed(answers)

    return replace(reading, answers=placed(reading.answers), gold=placed(reading.gold))


def _read_file(data: bytes | Mapping[str, bytes], suffix: str, whole: Context) -> Reading:
    options = whole.options
    if isinstance(data, Mapping):
        return _read_each({name: partial(open_file, data[name], options) for name in data}, "file", whole)
    if not options.sheet_per_annotator:
        reading = _read_one(partial(open_file, data, options, suffix), whole)
        return _completed(reading, [options.annotator] if options.annotator else [], whole)
    from earwitness.formats.containers.workbook import open_sheets

    sheets, others = open_sheets(data, options)
    reading = _read_each({name: partial(sheets.__getitem__, name) for name in sheets}, "sheet", whole)
    if others:
        reading.report["remarks"].append(f"These sheets were taken as nobody's answers: {listing(others)}.")
    return reading


def _completed(reading: Reading, people: Iterable[str], context: Context) -> Reading:
    context = replace(context, hits=reading.hits, remarks=reading.report["remarks"])
    answers = with_silences(reading.answers, [name.strip() for name in people], context)
    if answers is not reading.answers and answers and answers.annotators is not None:
        counts = reading.report["counts"]
        counts["answers"], counts["annotators"] = len(answers), answers.annotators.n_unique()
        counts["clips"] = pl.concat([part.clips for part in (answers, reading.gold) if part]).n_unique()
    return replace(reading, answers=answers and _in_round(answers, context.options.round))


def _in_round(answers: Answers, name: str | None) -> Answers:
    if name is None:
        return answers
    known = timing.unknown(len(answers)) if answers.timing is None else answers.timing
    return replace(answers, timing=known.with_columns(round=pl.lit(name.strip())))


def _read_each(openers: Mapping[str, Callable[[], Contents]], what: str, whole: Context) -> Reading:
    """People mark their own tables in their own ways, so each is read on its own."""

    def read_part(name: str, has_segments: bool) -> Reading:
        options = replace(whole.options, annotator=name, sheet_per_annotator=False)
        context = Context(options, whole.project_tags, whole.single, has_segments, whole.listened)
        try:
            return _read_one(openers[name], context)
        except InvalidInput as error:
            raise InvalidInput(f"In the {what} of {name!r}: {error}") from None

    first = {}
    for name in openers:
        with suppress(InvalidInput):
            first[name] = read_part(name, whole.has_segments)
    # Someone who heard one part of each recording must name it as the others do.
    divided = {name: part for name, part in first.items() if "segment" in part.report["columns"]}
    kept, has_segments = divided or first, whole.has_segments or bool(divided)
    parts = {name: kept.get(name) or read_part(name, has_segments) for name in openers}
    reports = {name: part.report for name, part in parts.items()}
    # The parts may differ in what an unnamed tag means, so each of the project's gets a column.
    tags = distinct_tags([*whole.project_tags, *(tag for part in reports.values() for tag in part["tags"])])
    answers = joined_answers([part.answers for part in parts.values() if part.answers], tags)
    gold = joined_answers([part.gold for part in parts.values() if part.gold], tags)
    clips = joined_clips([part.clips for part in parts.values() if part.clips is not None])
    hits = next((part.hits for part in parts.values() if part.hits), None)
    report = joined_report(reports, tags, answers, gold)
    return _completed(Reading(answers, gold, clips, report, hits), openers, whole)


def _read_one(opener: Callable[[], Contents], context: Context) -> Reading:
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
