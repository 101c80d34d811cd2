from earwitness.services.transfer.exports import votes


def test_aliases_are_exported(project, monkeypatch):
    monkeypatch.setattr(votes, "ROWS_AT_ONCE", 2)
    assert project.get("/exports/aliases").text == "kind,name,into\n"
    project.annotate(("a.wav", "ann", []))
    for path, name in (("/clips/a.wav", "b.wav"), ("/annotators/ann", "anna"), ("/tags/siren", "alarm")):
        project.patch(path, {"name": name})
    rows = project.get("/exports/aliases").text.splitlines()[1:]
    assert rows == ["clip,a.wav,b.wav", "annotator,ann,anna", "tag,siren,alarm"]
