import csv
import io
from codecs import BOM_UTF8

import polars as pl
import pytest

from earwitness.formats.exports.file_types import MACE, TABLES


def written(writer, *parts):
    return b"".join(writer.write([pl.DataFrame({"name": names}) for names in parts]))


@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_csv_with_an_accent_anywhere_starts_with_the_mark_that_excel_needs(place):
    parts = [["ann"] * 300_000, ["bob"], ["cem"]]
    parts[place] = [*parts[place], "José"]
    data = written(TABLES["csv"], *parts)
    names = [name for part in parts for name in part]
    assert data.startswith(BOM_UTF8) and data.count(BOM_UTF8) == 1
    assert pl.read_csv(data)["name"].to_list() == names
    assert [row["name"] for row in csv.DictReader(io.StringIO(data.decode("utf-8-sig")))] == names


def test_ascii_and_the_formats_for_programs_have_no_mark():
    assert written(TABLES["csv"], ["ann"], ["bob"]) == b"name\nann\nbob\n"
    assert written(MACE, ["José"]) == "José\n".encode()
    assert written(TABLES["jsonl"], ["José"]).startswith(b"{")
