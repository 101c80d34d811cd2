"""Pseudonyms with no service. A key file keeps them from one run to the next."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from earwitness import pseudonyms
from earwitness.client.writing import writing
from earwitness.errors import InvalidInput
from earwitness.formats.exports.file_types import TABLES
from earwitness.formats.exports.spreadsheet import unescape

DEFAULT_KEY = Path("pseudonym-key.csv")


def for_names(names: Iterable[str], key: Path = DEFAULT_KEY) -> dict[str, str]:
    """Return each name's pseudonym, and add those who are new to the key. A service's key works too."""
    rows = read_key(key)
    known = dict(rows.filter(pl.col("merged") == 0).select("annotator", "pseudonym").iter_rows())
    names = set(names)
    if new := names.difference(known):
        taken, drawn = set(rows["pseudonym"]), set[str]()
        while len(drawn) < len(new):
            drawn |= {pseudonyms.draw()} - taken
        known.update(zip(new, drawn, strict=True))
        added = pl.DataFrame([(known[name], name, 0) for name in new], pseudonyms.KEY, orient="row")
        is_first = not key.exists()
        with writing(key) as file:
            file.writelines(TABLES["csv"].write([pl.concat([rows, added]).sort("pseudonym")]))
        if is_first:
            key.chmod(0o600)
    return {name: known[name] for name in names}


def read_key(key: Path) -> pl.DataFrame:
    """Refuse a file that is no key, which would otherwise be overwritten."""
    if not key.exists():
        return pseudonyms.KEY.to_frame()
    try:
        rows = pl.read_csv(key.read_bytes(), infer_schema=False).filter(
            ~pl.all_horizontal(pl.all().is_null())
        )
        rows = rows.with_columns(unescape(pl.col("annotator"))).cast(pseudonyms.KEY)
    except (OSError, pl.exceptions.PolarsError):
        rows = pl.DataFrame()
    if rows.columns != pseudonyms.KEY.names() or any(column.has_nulls() for column in rows):
        raise InvalidInput(
            f"{key} is not a key of pseudonyms, which is a UTF-8 file with commas between the filled columns "
            "pseudonym, annotator and merged. Save it as that, or name another file."
        )
    for column in (rows["pseudonym"], rows.filter(pl.col("merged") == 0)["annotator"]):
        for repeated in column.filter(column.is_duplicated()):
            raise InvalidInput(f"{key} has two rows for the {column.name} {repeated!r}. Keep one of them.")
    return rows
