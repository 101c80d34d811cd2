"""Read a file of annotations, gold or clips, in whichever layout it has."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import PurePath

import polars as pl

from earwitness import timing
from earwitness.answers import Answers
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import listing
from earwitness.formats.containers.contents import Contents
from earwitness.formats.containers.opening import open_file
from earwitness.formats.context import Context
from earwitness.formats.listening import OF_LISTENED, with_silences
from earwitness.formats.one_file import Reading, read_one
from earwitness.formats.options import ReadOptions
from earwitness.formats.per_annotator import distinct_tags, joined_answers, joined_clips, joined_report
from earwitness.formats.timed import folders
from earwitness.formats.timed.gathering import gather
from earwitness.formats.timed.joining import open_folder
from earwitness.formats.timed.recordings import Recordings


def read(
    data: bytes | Mapping[str, bytes],
    options: ReadOptions,
    project_tags: Sequence[str] = (),
    single: bool = False,
    name: str = "",
    *,
    listened: bytes | None = None,
    has_segments: bool = False,
    adds_tags: bool = False,
    recordings: Callable[[], Mapping[str, bool]] = dict,
) -> Reading:
    """Read a file for a project, or with no `project_tags`, for a new one.

    Tags that the project lacks are returned like the others, and listed in the report. With `adds_tags`,
    so are the branches of a taxonomy that nobody chose.
    `data` can also hold a file per annotator, under their names. `listened` says who heard which clips.
    `recordings` gives the project's, each with whether it has answers. Only timed marks need them.
    """
    whole = Context(options, project_tags, single, has_segments, listened, adds_tags)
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
        reading = read_one(lambda: found.contents, context)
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
        if answers is None or answers.events is None:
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
        reading = read_one(partial(open_file, data, options, suffix), whole)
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
        context = Context(
            options, whole.project_tags, whole.single, has_segments, whole.listened, whole.adds_tags
        )
        try:
            return read_one(openers[name], context)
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
