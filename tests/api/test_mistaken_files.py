"""Files that were sent to the wrong place, and options that were written as a list."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest

from earwitness.client.sources import find_recordings
from earwitness.errors import InvalidInput
from earwitness.formats import preview
from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from earwitness.wording.conflict_wording import sides
from tests.sounds import sound


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def workbook():
    pl.DataFrame({"clip": ["a.wav"], "dog": [1]}).write_excel(file := io.BytesIO())
    return file.getvalue()


def dry_run(project, text, **options):
    sent = {"files": {"file": ("a.csv", text)}, "data": {"dry_run": True, **options}}
    return project.wait(project.post("/imports", expect=202, **sent))


def test_an_archive_or_a_workbook_among_the_audio_is_not_unpacked(api, project, tmp_path):
    source = api.project()
    source.upload({"a.wav": sound()})
    archive = source.get("/archive").content
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        unpacked = {f"copy/{name}": opened.read(name) for name in opened.namelist()}
    (audio,) = (name for name in unpacked if "/files/" in name)
    np.savez(vectors := io.BytesIO(), vectors=[1.0])
    sent = {
        "copy.zip": (archive, "a project's archive"),
        "again.zip": (zipped(unpacked), "a project's archive"),
        audio: (unpacked[audio], "a project's archive"),
        "votes.xlsx": (workbook(), "Excel workbook"),
        "own.npz": (vectors.getvalue(), "vectors"),
    }
    files = {name: data for name, (data, _) in sent.items()}
    items = project.upload(files | {"all.zip": zipped({"b.wav": sound(seed=1), "inner.xlsx": workbook()})})
    details = {item["name"]: item.get("detail") for item in items}
    assert details.pop("b.wav") is None and "Excel workbook" in details.pop("inner.xlsx")
    assert details.keys() == sent.keys() and all(sent[name][1] in details[name] for name in sent)
    assert [clip["name"] for clip in project.all("/clips")] == ["b.wav"]
    assert "POST /v1/archives" in dry_run(project, archive)["error"]["detail"]

    (tmp_path / "copy.zip").write_bytes(archive)
    with pytest.raises(InvalidInput, match="a project's archive"), find_recordings(tmp_path / "copy.zip"):
        pass


def test_a_conflict_has_both_sides(api):
    single, timed = api.project(choice="single"), api.project()
    single.annotate(("a.wav", "x", ["music"]))
    (example,) = dry_run(single, "clip,annotator,tag\na.wav,x,siren")["result"]["conflict_examples"]
    assert sides(example) == ("music", "siren")
    events = [{"start": start, "end": start + 1, "tag": "siren"} for start in (1, 5)]
    timed.post("/annotations", {"annotations": [{"clip": "a.wav", "annotator": "x", "events": events}]})
    table = "clip,annotator,start,end,tag\na.wav,x,1,2,siren\na.wav,x,5,6.5,siren"
    for on_conflict in ("fail", "keep"):
        job = dry_run(timed, table, heard="listed", format="events", on_conflict=on_conflict)
        assert sides(job["result"]["conflict_examples"][0]) == (
            "2 marks of siren, such as 5 to 6 s",
            "2 marks of siren, such as 5 to 6.5 s",
        )


def test_columns_can_be_listed_with_commas():
    table = b'clip,annotator,dog,cat,"owl, barn",notes\na.wav,x,1,0,1,wet\n'
    for listed, tags in [("dog, cat", ["dog", "cat"]), ("owl, barn", ["owl, barn"])]:
        assert read(table, ReadOptions(tag_columns=[listed], asked="all")).report["tags"] == tags


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_start_of_a_large_file_is_previewed(encoding, monkeypatch):
    table = ("Nuit d'été\nclip;annotator;chouette é\n" + "é.wav;x;1\n" * 99).encode(encoding)
    for size in range(300, 322, 2):
        monkeypatch.setattr(preview, "READ_BYTES", size)
        found = preview.columns(table[:size], ReadOptions())
        assert found == {"clip": ["é.wav"], "annotator": ["x"], "chouette é": ["1"]}


def test_a_workbook_and_a_folder_are_previewed():
    for data in (workbook(), zipped({"a.wav": b"", "x/a.csv": "clip,dog\na.wav,1"})):
        assert preview.columns(data, ReadOptions()) == {"clip": ["a.wav"], "dog": ["1"]}
