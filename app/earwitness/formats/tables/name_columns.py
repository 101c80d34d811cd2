"""The columns of a plain table that name the clip and the annotator."""

from collections.abc import Sequence

import polars as pl

from earwitness.errors import InvalidInput
from earwitness.formats.cells.clip_names import AUDIO, chosen_columns
from earwitness.formats.cells.headers import ANNOTATOR, CLIP, OTHER_ANNOTATOR, header_key
from earwitness.formats.cells.marks import only_marks
from earwitness.formats.cells.table import Column, Table
from earwitness.formats.context import Context
from earwitness.formats.tables.layouts.matrix import WITHOUT_ANNOTATORS, is_person
from earwitness.formats.tables.layouts.wide import is_marked_as_tag


def spare_columns(table: Table, context: Context) -> list[str]:
    """Return the unused columns but for the votes on a tag, which may well be called `user` or `label`."""
    return [
        name
        for name in context.unused(table)
        if not is_marked_as_tag(name)
        and name not in context.options.tag_columns
        and not (context.knows(name) and only_marks(table[name]))
    ]


def naming_columns(table: Table, context: Context) -> tuple[list[str], str | None]:
    options = context.options
    free = spare_columns(table, context)
    # Numbered clips and annotators can look like votes.
    free += [name for name in ("clip", "annotator") if name in table.columns and name not in free]
    clips = clip_columns(table, free, options.clip_column)
    free = [name for name in free if name not in clips]
    if options.kind == "clips" or options.format == "by-annotator":
        return clips, None
    annotator = ANNOTATOR.find(free, options.annotator_column)
    if annotator or options.kind == "gold" or options.annotator:
        return clips, annotator
    if sum(map(is_person, free)) < 2:  # beside `Rater 1`, a `Reviewer` is one more column of answers
        annotator = OTHER_ANNOTATOR.find(free)
    if options.format and not annotator:
        raise InvalidInput(ANNOTATOR.missing(free) + WITHOUT_ANNOTATORS)
    return clips, annotator


def clip_columns(table: Table, names: Sequence[str], chosen: str | None) -> list[str]:
    """A column of audio files may have any header."""
    if chosen:
        return chosen_columns(names, chosen)
    found = CLIP.find(names)
    if found is None or header_key(found) == "unitid":
        audio = [name for name in names if _holds_audio(table[name]) and not AUDIO.search(name)]
        found = audio[0] if len(audio) == 1 else found
    if found is None:
        raise InvalidInput(CLIP.missing(names) + " For MACE's matrix, set `format` to mace.")
    return [found]


def _holds_audio(column: Column) -> bool:
    return 2 * column.values.str.contains(AUDIO.pattern).sum() > len(column.values)


def with_clip_names(table: Table, columns: list[str], context: Context) -> tuple[Table, str]:
    """Return the one column that names the clips. Any others become folders in it."""
    *folders, last = columns
    if not folders:
        return table, last
    context.use("clip", *folders)
    table[last].check_names("clip", table.rows)
    cells = pl.DataFrame({name: table[name].text().replace("", None) for name in columns})
    names = cells.select(pl.concat_str(pl.all(), separator="/", ignore_nulls=True)).to_series()
    return Table(table.columns | {last: Column.of(names)}, table.rows), last
