import re
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal


def figures(path):
    """The sections, without what only a service has."""
    return Path(path).read_text().partition("<section")[2]


def test_aggregate_and_the_service_write_the_same_tables_and_report(run, server):
    run("import reported votes.csv --create")
    assert "Gwet" in run("agreement reported") and "careful-1" in run("agreement reported --annotator random")
    run("export reported pseudonyms -o key.csv")
    assert "export reported pseudonyms" in run("report reported")
    tables = "--agreement agreement.csv --confusions confusions.csv --pairs pairs.csv"
    local = run(f"aggregate votes.csv --report local.html --pseudonym-key key.csv {tables} --json")
    assert local["agreement"]["overall"] == run("agreement reported --json")["overall"]
    for what in "agreement", "confusions", "pairs":
        run(f"export reported {what} -o served.csv")
        assert_frame_equal(pl.read_csv(f"{what}.csv"), pl.read_csv("served.csv"))
    assert figures("local.html") == figures("reported-report.html")
    assert "Leave out --consensus" in run("agreement reported --pairs --consensus 1", 2)


def test_aggregates_report_keeps_its_pseudonyms_and_can_compare(run):
    def pseudonyms(path):
        return re.findall(r"A-[0-9A-Z]{6}", Path(path).read_text())

    Path("votes.csv").rename("careful-1.csv")
    assert "pseudonym-key.csv" in run("aggregate careful-1.csv --report one.html --exclude random")
    Path("truth.csv").write_text(
        "clip,tags\n" + "".join(f"{c},{';'.join(t)}\n" for c, t in list(run.truth.items())[:6])
    )
    run("aggregate careful-1.csv --report two.html --exclude random --gold truth.csv --compare --method any")
    assert pseudonyms("one.html") == pseudonyms("two.html") != []
    assert "careful" not in Path("two.html").read_text() and "3-fold" in Path("two.html").read_text()
    run("aggregate careful-1.csv --report named.html --real-names --method majority")
    assert "careful-0" in Path("named.html").read_text()
    assert "Pass that too" in run("aggregate careful-1.csv --real-names", 2)
    assert "same path" in run("aggregate careful-1.csv --report r.html --pseudonym-key k.csv -o k.csv", 2)
    assert "not a key" in run("aggregate careful-1.csv --report r.html --pseudonym-key truth.csv", 2)
