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
