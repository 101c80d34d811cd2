"""Files that need a second file, or options of their own."""

from pathlib import Path

from tests.support import shared

HITS = "filename,annotator,label\na.wav,ada,owl\na.wav,bo,owl\nb.wav,ada,owl\n"
STATUS = "filename,ada,bo,cyr\n" + "".join(f"{name}.wav,FINISHED,FINISHED,FINISHED\n" for name in "abc")


def test_hits_with_who_listened(run):
    Path("hits.csv").write_text(HITS)
    Path("status.csv").write_text(STATUS)
    run("aggregate hits.csv --listened status.csv --method majority -o labels.csv")
    assert Path("labels.csv").read_text().split() == ["clip,tag:owl", "a.wav,1", "b.wav,0", "c.wav,0"]


def test_the_gold_has_the_votes_columns_or_its_own(run):
    votes = f"aggregate {shared('misread/gold-votes.csv')} --clip-column sound_no --method majority"
    run(f"{votes} --gold {shared('misread/gold-gold.csv')}")
    Path("usual.csv").write_text("clip,tags\n1,\n")
    Path("odd.csv").write_text("number,tags\n1,\n")
    assert "--gold-option clip_column=VALUE" in " ".join(run(f"{votes} --gold odd.csv", 2).split())
    for gold in ("usual.csv", "odd.csv --gold-option clip_column=number"):
        run(f"{votes} --gold {gold} -o out.csv")
        assert "1,0" in Path("out.csv").read_text().split()
    assert "Did you mean 'format'" in run(f"{votes} --gold odd.csv --gold-option formt=list", 2)
    assert "format cannot be 'xml'" in run(f"{votes} --gold odd.csv --gold-option format=xml", 2)


def test_who_listened_reaches_the_service(run, server):
    Path("hits.csv").write_text(HITS)
    Path("status.csv").write_text(STATUS)
    line = "import hits hits.csv --listened status.csv --json"
    assert run(f"{line} --create")["created"] == run(line)["unchanged"] == 9


def test_a_folder_per_annotator_here_and_in_the_service(run, server):
    for path, text in {"ada/r1": "0.1\t0.3\towl\n", "bo/r1": "0.1\t0.4\towl\n", "bo/r2": ""}.items():
        Path("marks", path).parent.mkdir(parents=True, exist_ok=True)
        Path("marks", f"{path}.txt").write_text(text)
    run("aggregate marks --method majority -o labels.csv")
    assert Path("labels.csv").read_text().split() == ["clip,tag:owl", "r1,1", "r2,0"]
    assert run("import field marks --create --json")["created"] == 3
    assert run("import field marks/ada/r1.txt --annotator ada --json")["unchanged"] == 1
    assert "marks" in run("imports field")
