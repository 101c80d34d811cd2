from earwitness.services import keys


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
    assert "200 answers" in run("status unrated")
    assert "read-only" in run("upload rated audio", 5)


def test_a_key_for_a_mistyped_folder_says_what_it_does_not_protect(run):
    assert "does NOT protect" in run("keys create lead --data-dir dta")
    assert "does NOT protect" not in run("keys create second --data-dir dta")
