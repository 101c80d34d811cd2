"""Who heard which clips. A table of hits has no row for a clip in which someone heard nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from earwitness import segments, timing
from earwitness.answers import NO, NOT_ASKED, YES, Answers
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import ANNOTATOR, CLIP, header_key, is_harmless, listing
from earwitness.formats.cells.marks import BLANK, UNREADABLE
from earwitness.formats.cells.stray_rows import STATUS_HEADERS, progress_of, tidied
from earwitness.formats.cells.table import Column, Mask, Table, load_table
from earwitness.formats.cells.times import find_spans, in_segments
from earwitness.formats.containers.opening import open_file
from earwitness.formats.context import Context, Hits
from earwitness.formats.limits import MAX_ROWS, check_limit, check_votes
from earwitness.formats.options import ReadOptions
from earwitness.formats.tables.name_columns import clip_columns, with_clip_names
from earwitness.formats.timed.recordings import Recordings

OF_LISTENED = "In the table of who listened"
_PAIR = ["clip", "annotator"]


def with_silences(answers: Answers | None, people: Sequence[str], context: Context) -> Answers | None:
    """Add an answer of no tags for each clip that someone heard and has no row for.

    `people` are those whose own files these are. With none, the file holds everyone's answers.
    """
    options, hits, listened = context.options, context.hits, context.listened
    if listened is None and options.heard != "all":
        if answers and hits and not options.heard:
            _check_who_heard(answers, hits, people)
        return answers
    if answers is None and people and context.project_tags:  # their file holds only its header
        nobody = pl.Series(dtype=pl.String)
        answers = Answers(nobody, nobody, [], np.zeros((0, 0), np.int8))
    if (
        answers is None
        or context.single
        or options.asked == "listed"
        or (listened is not None and options.heard)
    ):
        raise InvalidInput(
            "`listened`, or `heard` as all, adds answers of no tag to a file's votes. Give one of the two, "
            "in a multiple-choice project, and do not set `asked` to listed."
        )
    given = _pairs(answers)
    everyone = pl.Series("annotator", people or given["annotator"].unique(), pl.String).to_frame()
    try:
        heard = given.select("clip").unique()
        if listened is not None:
            heard, listed = _read(listened, given, set(everyone["annotator"]), context)
            answers = (
                answers
                if answers.events is None
                else Recordings(dict.fromkeys(listed, True)).renamed(answers)
            )
            given = _pairs(answers)
            heard = _as_in_votes(heard, listed, given["clip"].unique())
    except InvalidInput as error:
        raise InvalidInput(f"{OF_LISTENED}: {error}") from None
    if "annotator" not in heard:
        check_limit(len(heard) * len(everyone), MAX_ROWS, "answers (clips times annotators)")
        heard = heard.join(everyone, how="cross")
    elif people:
        heard = heard.join(everyone, "annotator", "semi")
    silent = heard.join(given, _PAIR, "anti").unique().sort(_PAIR)
    check_votes(len(answers) + len(silent), len(answers.tags))
    context.remarks.append(f"Answers of no tag, for clips that were heard and have no row: {len(silent):,}.")
    if idle := sorted(set(silent["annotator"].unique()) - set(given["annotator"].unique())):
        context.remarks.append(f"These listened, and marked nothing at all: {listing(idle)}.")
    if unfinished := len(given.join(heard, _PAIR, "anti")):
        context.remarks.append(
            f"Answers that count though their clips are not marked as heard: {unfinished:,}."
        )
    unticked = NO if answers.other_tags == NOT_ASKED else answers.other_tags
    blank = pl.DataFrame({"answer": np.arange(len(silent)) + len(answers)})
    return replace(
        answers,
        clips=pl.concat([answers.clips, silent["clip"]]),
        annotators=pl.concat([_annotators(answers), silent["annotator"]]),
        votes=np.vstack([answers.votes, np.full((len(silent), len(answers.tags)), unticked, np.int8)]),
        rows=None if answers.rows is None else np.pad(answers.rows, (0, len(silent))),
        timing=timing.stacked([(len(answers), answers.timing), (len(silent), None)]),
        events=None if answers.events is None else pl.concat([answers.events, blank], how="diagonal_relaxed"),
    )


def _annotators(answers: Answers) -> pl.Series:
    assert answers.annotators is not None  # only gold has none
    return answers.annotators


def _pairs(answers: Answers) -> pl.DataFrame:
    return pl.DataFrame({"clip": answers.clips, "annotator": _annotators(answers)}).unique()


def _check_who_heard(answers: Answers, hits: Hits, people: Sequence[str]) -> None:
    """To take a missing row for `not heard` would let one person's false alarm be a label."""
    given = _pairs(answers)
    count, voices = len(people) or given["annotator"].n_unique(), given["clip"].value_counts().sort("clip")
    # Windows that were handed out to a crowd have a few answers each, too.
    few = voices.filter(pl.col("count") < (count if hits == "events" else min(count, 2)))
    table = "give `listened` a table of who listened to which"
    if hits == "files":
        if voices["count"].n_unique() > 1:
            raise InvalidInput(
                f"No file is empty, and {voices.sort('count')['clip'][0][:100]!r} has fewer files than other "
                "recordings. If each annotator heard only those that they have a file for, set `heard` to "
                "listed. If everyone heard every recording, and saved no file where there was nothing, set "
                f"it to all. Otherwise {table}."
            )
    elif len(few):
        raise InvalidInput(
            f"The rows are only what was marked, and not everyone has one for {few['clip'][0][:100]!r}. Did "
            f"everyone hear every recording? If so, set `heard` to all. If each heard only those that they "
            f"marked, set it to listed. Otherwise {table}."
        )
    if count == 1 and hits == "events":
        raise InvalidInput(
            "The rows are only what was marked. Did the annotator also hear recordings in which they marked "
            f"nothing? If so, {table}. If not, set `heard` to listed."
        )


def _read(
    data: bytes, given: pl.DataFrame, voters: set[str], context: Context
) -> tuple[pl.DataFrame, pl.Series]:
    """Return the clips that were heard, with their listeners if the table says, and all that it lists."""
    options = context.options
    shared = ("encoding", "url_folders", "clip_extension", "segment_seconds")
    own = Context(ReadOptions(**{name: getattr(options, name) for name in shared}), (), False, True)
    table = tidied(load_table(open_file(data, own.options)), own)
    keys = set(map(header_key, table))
    chosen = (
        options.clip_column if set(map(header_key, (options.clip_column or "").split("/"))) <= keys else None
    )
    try:
        table, clip = with_clip_names(table, clip_columns(table, table.names, chosen), own)
    except InvalidInput:
        raise InvalidInput(f"Call the column of clips 'clip'. It has {listing(table.names)}.") from None
    who = own.who(table, clip, None)
    is_divided = given["clip"].str.contains(segments.MARK, literal=True).any()
    if is_divided and (spans := find_spans(table, who, own)):
        who = in_segments(who, spans, own, are_windows=True) or who
    clips, names = who.clips.text().alias("clip"), own.unused(table)

    naming = ANNOTATOR.matches(names) or [name for name in names if _names_voters(table[name], voters)]
    statuses = [name for name in names if header_key(name) in STATUS_HEADERS]
    done = np.ones(len(clips), bool)
    for name in statuses:
        done &= _finished(table, name)
    if naming and naming[0] not in voters:
        table[naming[0]].take(done).check_names("annotator", table.rows[done])
        heard, listed = (
            pl.DataFrame([clips, table[naming[0]].text().alias("annotator")]),
            table[naming[0]].values,
        )
        heard = heard.filter(done)
    elif columns := [name for name in names if name in voters or _may_be_person(name, table[name], statuses)]:
        listed = pl.Series(columns)
        Column.of(listed).check_names("annotator", np.ones(len(columns), np.int64))
        parts = (clips.filter(done & _finished(table, name)).to_frame() for name in columns)
        heard = pl.concat(
            part.with_columns(annotator=pl.lit(name)) for name, part in zip(columns, parts, strict=True)
        )
    else:
        heard, listed = clips.filter(done).to_frame(), pl.Series(list(voters))
    # A name that is spelt in two ways would be one who heard everything and marked nothing.
    if (absent := sorted(voters - set(listed))) and set(listed) - voters:
        raise InvalidInput(
            f"It lacks the annotator {absent[0]!r}, and has {listing(listed)}. Spell them alike."
        )
    return heard, who.clips.values


def _names_voters(column: Column, voters: set[str]) -> bool:
    return 2 * column.values.is_in(list(voters)).sum() > len(column.values) and not _are_statuses(column)


def _are_statuses(column: Column) -> bool:
    return all(progress_of(cell) != UNREADABLE for cell in column.values)


def _may_be_person(name: str, column: Column, statuses: list[str]) -> bool:
    is_detail = name in statuses or is_harmless(name) or header_key(name) in CLIP.keys
    return (
        not is_detail and _are_statuses(column) and any(progress_of(cell) != BLANK for cell in column.values)
    )


def _finished(table: Table, name: str) -> Mask:
    def finished(cell: str) -> bool:
        if progress_of(cell) == UNREADABLE:
            raise InvalidInput(
                f"{cell[:40]!r} under {name[:60]!r} does not say if it was heard. Write yes or no."
            )
        return progress_of(cell) == YES

    return np.array(table[name].parsed(finished, table.rows), bool)[table[name].codes]


def _as_in_votes(heard: pl.DataFrame, listed: pl.Series, voted: pl.Series) -> pl.DataFrame:
    """Whoever heard a recording heard each of its segments."""
    others = voted.filter(~voted.is_in(listed.implode())).sort()
    recordings = pl.Series("clip", [segments.split(name)[0] for name in others], pl.String)
    if len(absent := others.filter(~recordings.is_in(listed.implode()))):
        raise InvalidInput(
            f"It lacks the clip {absent[0][:100]!r}, which has votes, and has {listing(listed.sort(), 3)}. "
            "List every clip, under the name that it has in the votes."
        )
    parts = heard.join(pl.DataFrame([recordings, others.alias("part")]), "clip", "left")
    return parts.with_columns(clip=pl.coalesce("part", "clip")).drop("part")
