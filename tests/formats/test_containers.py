"""Text, quoting, workbooks, and the limits."""

import gzip
import io
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from earwitness.errors import InvalidInput, TooLarge
from earwitness.formats import limits
from earwitness.formats.containers import archive, delimited, json_text, opening, parquet
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from tests.formats.files import by_message, reading, stored, votes, written

HEADER = "clip,annotator,tags,notes\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["é", "Müller\u2019s €", "Åsa Øst"])
def test_short_files_in_excels_encodings(name, encoding):
    assert reading(f"{HEADER}a,{name},".encode(encoding)).answers.annotators.to_list() == [name]


def test_an_encoding_can_be_named():
    result = reading(f"{HEADER}a,Гул,".encode("cp1251"), encoding="cp1251")
    assert (result.answers.annotators[0], result.report["encoding"]) == ("Гул", "cp1251")


@pytest.mark.parametrize(
    "rows",
    [
        'a,1,siren,a 5" speaker\nb,1,music,a 7" one\n',
        'a, 1, "siren" ,"two\nlines"\nb,1,music\n',
        'a,1,siren,"two\nlines",,\nb,1,music,,,,\n',
        '"a","1","siren","""loud"""\n"b","1","music",""',
    ],
)
def test_quoting_as_people_type_it(rows):
    result = reading(HEADER + rows)
    assert stored(result.answers) == {("a", "1"): "nynn", ("b", "1"): "nnny"}
    assert result.answers.rows.tolist() == [2, 3]


@pytest.mark.parametrize("container", ["csv", "parquet", "jsonl"])
def test_blocks_join_up(container, monkeypatch):
    for module in (delimited, parquet, json_text):
        monkeypatch.setattr(module, "block_rows", lambda _: 1100)
    monkeypatch.setattr(delimited, "_WINDOW", 1001)
    marks = np.random.default_rng(0).integers(-1, 2, (2500, 2))
    marks[:1200, 0] = 0
    marks[1200:, 1] = 1
    clips = [f'say "{number % 700}"' for number in range(2500)]
    columns = {"clip": clips, "annotator": range(2500), "siren": marks[:, 0], "music": marks[:, 1]}
    answers = reading(written(pl.DataFrame(columns | {"notes": "a\nb"}), container)).answers
    assert answers.clips.to_list() == clips and (answers.votes == marks).all()
    assert answers.rows[-1] == 2500 + (container == "csv")


def test_json_records_may_leave_keys_out(monkeypatch):
    monkeypatch.setattr(json_text, "block_rows", lambda _: 1)
    data = '{"clip": "a", "annotator": 1}\n\n{"clip": "b", "annotator": "x", "tags": ["siren"]}'
    assert votes(data) == {("a", "1"): "nnnn", ("b", "x"): "nynn"}


def workbook(errors=None, **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cell, values in rows.items():
                sheet.write_row(cell, values)
            for cell, error in (errors or {}).items():
                sheet.write_formula(cell, "=NA()", value=error)
    return file.getvalue()


SHEET = {"B2": ["Round 2"], "B4": ["File", "Rater", "Siren", "Music"], "B6": ["007", 11, True, 0]}


def test_the_sheet_with_the_table_is_found():
    result = reading(workbook(about={"A1": ["File", "what it is"]}, empty={}, votes=SHEET))
    assert stored(result.answers) == {("007", "11"): "-y-n"}
    assert (result.report["sheet"], result.answers.rows.tolist()) == ("votes", [6])
    assert reading(workbook(may=SHEET, june=SHEET), sheet="June").report["sheet"] == "june"


def test_an_empty_file_is_an_empty_table_only_as_json_lines():
    result = read(b"", ReadOptions(), name="votes.jsonl")
    assert (result.answers, result.report["remarks"]) == (None, ["The file holds an empty table."])


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        ("\n" * 200 + HEADER, "no header"),
        (b"RIFF\0\0\0\0WAVE", "readable text"),
        (gzip.compress(HEADER.encode()), "gzip"),
        (zipped({"mimetype": "spreadsheet"}), "no xlsx workbook"),
        (zipped({"votes.pdf": HEADER}), "no tables or label files"),
        (workbook(may=SHEET, june=SHEET), "'may', 'june'. Set `sheet`"),
        (workbook(may=SHEET)[:-40], "damaged"),
        (b"PAR1 and so on", "damaged"),
        (HEADER + "a,1,siren,\nb,1,siren,music,footsteps\n", "Row 3 has 5 cells"),
        (HEADER + 'a,1,siren,"never closed\nb,1,music,\n', "Row 2 has a quoted cell"),
        (HEADER + 'a,1,siren,"never closed\nb,1,music,"fine"\n', "Row 2 has a quoted cell"),
        ('{"clip": "a"}\n{"clip": }\n', "Line 2 is not valid JSON"),
        ('{"clip": "a"}\n[1]\n', "Row 2 is no object"),
        ('{"clip": {"0": "a"}, "annotator": {"0": 1}, "tags": {"0": "siren"}}', "no list of records"),
        (
            workbook(votes={"A1": HEADER.split(",")[:3], "A2": ["a", 1]}, errors={"C2": "#N/A"}),
            "Row 2: .*#N/A",
        ),
        ("[" * 100_000 + "\n", "not valid JSON"),
        ('{"annotator": 1, "clip": ' + "[" * 300 + "]" * 300 + "}\n", "nested"),
    ],
    ids=by_message,
)
def test_a_refusal_names_the_cause(data, message):
    with pytest.raises(InvalidInput, match=message):
        reading(data)


def far_cells_without_references():
    book = zipfile.ZipFile(io.BytesIO(workbook(votes=SHEET)))
    row = b'<row r="1000000">' + b"<c><v>1</v></c>" * 100 + b"</row></sheetData>"
    return zipped({name: book.read(name).replace(b"</sheetData>", row) for name in book.namelist()})


LAUGHS = "".join(f"a{level}: &a{level} [{f'*a{level - 1},' * 9}]\n" for level in range(1, 12))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HEADER + "\n" * (limits.MAX_ROWS + 1), "lines"),
        ("clip," + "," * limits.MAX_COLUMNS + "\n", "columns"),
        ("clip," + "," * 9000 + "\n" * 70_000, "cells"),
        (HEADER + "".join(f"a,{number},tag {number}\n" for number in range(5001)), "different tags"),
        (
            HEADER + "".join(f"a,{number},tag {number}\n" for number in range(5000)) + "b,1,\n" * 120_000,
            "votes",
        ),
        (f"a0: &a0 [annotations]\n{LAUGHS}files: *a11\n", "aliases"),
        ("files: " + "[" * 100 + "annotations\n", "nesting"),
        (workbook(votes=SHEET | {"XFD1000000": ["stray"]}), "stray cells"),
        (far_cells_without_references(), "stray cells"),
    ],
    ids=by_message,
)
def test_limits(data, message):
    with pytest.raises(TooLarge, match=message):
        reading(data)


@pytest.mark.parametrize("container", ["xlsx", "parquet"])
def test_unpacked_size_is_limited(container, monkeypatch):
    frame = pl.DataFrame({"clip": ["a" * 400] * 1000, "annotator": "1", "tags": "siren"})
    monkeypatch.setattr(archive, "MAX_BYTES", 50_000)
    with pytest.raises(TooLarge, match="unpacked"):
        reading(written(frame, container))


def test_size_is_limited(monkeypatch):
    monkeypatch.setattr(opening, "MAX_BYTES", 10)
    with pytest.raises(TooLarge, match="bytes"):
        reading(HEADER)
