import polars as pl
import pytest
from scipy.stats import spearmanr

from earwitness.cli import local_pseudonyms
from earwitness.errors import InvalidInput
from earwitness.services.projects import pseudonyms
from tests.api.test_archives import edited, restore
from tests.api.test_exports import download


def key_of(project):
    rows = pl.read_parquet(download(project, "/exports/pseudonyms", format="parquet").content)
    return dict(rows.filter(merged=0).select("annotator", "pseudonym").iter_rows())


def test_pseudonyms_last_and_follow_neither_the_name_nor_its_place(api):
    project, twin, names = api.project(), api.project(), [f"person-{n:03}" for n in range(400)]
    for each in (project, twin):
        each.annotate(*[("a.wav", name, []) for name in names])
    first = key_of(project)
    assert len(set(first.values())) == 400
    assert sum(first[name] == other for name, other in key_of(twin).items()) < 2
    assert abs(spearmanr(range(400), pl.Series([first[name] for name in names]).rank()).statistic) < 0.35

    project.annotate(("b.wav", "newcomer", []))
    project.patch("/annotators/person-001", {"name": "Renée"})
    first["Renée"] = first.pop("person-001")
    now = key_of(project)
    assert now == {**first, "newcomer": now["newcomer"]}
    assert key_of(restore(api, download(project, "/archive").content)) == now


def test_a_deleted_annotators_pseudonym_is_given_to_nobody(api, monkeypatch):
    project = api.project()
    project.annotate(("a.wav", "leaver", []))
    theirs = key_of(project)["leaver"]
    project.delete("/annotators/leaver")
    for each in (project, restore(api, download(project, "/archive").content)):
        monkeypatch.setattr(pseudonyms, "draw", iter([theirs, "A-222222"]).__next__)
        each.annotate(("a.wav", "next", []))
        assert key_of(each) == {"next": "A-222222"}


def test_a_merge_keeps_the_survivors_pseudonym_and_the_key_explains_the_other(project):
    project.annotate(("a.wav", "ann", []), ("b.wav", "ann2", []))
    before = key_of(project)
    project.post("/merges", {"kind": "annotator", "name": "ann2", "into": "ann"})
    rows = pl.read_csv(download(project, "/exports/pseudonyms").content).rows()
    assert sorted(rows) == sorted([(before["ann"], "ann", 0), (before["ann2"], "ann", 1)])


def test_an_archive_with_no_pseudonyms_gets_them(api):
    def emptied(members):
        members["tables/pseudonyms.jsonl"] = b""

    project = api.project()
    project.annotate(("a.wav", "ann", []), ("a.wav", "bo", []))
    assert set(key_of(restore(api, edited(download(project, "/archive").content, emptied)))) == {"ann", "bo"}


def test_a_key_file_keeps_the_services_pseudonyms_and_grows(api, tmp_path):
    project, key, names = api.project(), tmp_path / "key.csv", ["=1+1", "007", "NA", "Renée", "a,b"]
    project.annotate(*[("a.wav", name, []) for name in names])
    key.write_bytes(download(project, "/exports/pseudonyms").content)
    assert local_pseudonyms.for_names(names, key) == key_of(project)
    new = local_pseudonyms.for_names(["new"], key)
    assert local_pseudonyms.for_names([*names, "new"], key) == key_of(project) | new


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("clip,annotator,tags\na,b,c\n", "not a key"),
        ("pseudonym,annotator,merged\nA-222222,ann,0\nA-222222,bo,0\n", "two rows for the pseudonym"),
    ],
)
def test_a_file_that_is_no_key_is_left_as_it_is(tmp_path, text, why):
    (key := tmp_path / "key.csv").write_text(text)
    with pytest.raises(InvalidInput, match=why):
        local_pseudonyms.for_names(["new"], key)
    assert key.read_text() == text
