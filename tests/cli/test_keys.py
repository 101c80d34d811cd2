import re

from earwitness.services.projects import keys


def test_a_read_only_key_sees_the_stale_run(server, run, monkeypatch):
    run("import rated votes.csv --create")
    run("import unrated votes.csv --create")
    run("consensus rated --method majority")
    run("import rated gold.csv --kind gold")
    with server.backend.write() as session:
        key = keys.create(session, "reader", read_only=True, project_name=None)
    assert "Set EARWITNESS_KEY" in run("upload rated audio", 5)

    monkeypatch.setenv("EARWITNESS_KEY", key)
    report = run("annotators rated")
    assert "is stale" in report and "careful-0" in report
    assert "no consensus yet" in run("labels unrated", 5)
    assert "Wrote" in run("report unrated") and "Gwet" in run("agreement unrated")
    assert "200 answers" in run("status unrated")
    assert "read-only" in run("upload rated audio", 5)


def test_keys_are_made_listed_and_revoked(run):
    run("keys create --first key.txt --data-dir data")
    run("keys create viewer --read-only --data-dir data")
    run("keys revoke 1 --data-dir data")
    assert re.search(r"revoked.*\n +2 +viewer +read ", run("keys list --data-dir data"))
