from pathlib import Path

import polars as pl

from tests.cheats import RING, campaign


def test_aggregate_gives_the_services_evidence(run, server):
    truth, answers = campaign()
    pl.DataFrame(answers).write_ndjson("cheats.jsonl")
    pl.DataFrame({"clip": list(truth), "tags": list(truth.values())})[::10].write_ndjson("cheats-gold.jsonl")
    shown = run("aggregate cheats.jsonl --gold cheats-gold.jsonl --annotators people.csv --rounds rounds.csv")
    assert "The fit converged" in shown and f"The others: {RING[1]}, {RING[2]}." in shown

    run("import cheats cheats.jsonl --create")
    run("import cheats cheats-gold.jsonl --kind gold")
    for what, local in (("annotators", "people.csv"), ("rounds", "rounds.csv")):
        run(f"export cheats {what} -o served-{local}")
        here, there = (
            pl.read_csv(Path(name)).sort("annotator", "gold_right", "gold_hits")
            for name in (local, f"served-{local}")
        )
        assert here.drop("hit_rate", "false_alarm_rate", strict=False).equals(
            there.drop("hit_rate", "false_alarm_rate", strict=False)
        )
        assert here["gold_right"].sum() > 0

    person = run("annotators cheats turncoat")
    assert all(
        part in person for part in ("changed: In their first", "May 2026", "On gold they got", "pilot")
    )
    explained = run("explain cheats clip-005.wav robin")
    assert all(part in explained for part in ("a copy of ring-", "before they changed", "(prior)", "(sum)"))
