from earwitness.cli.failures import Code


def test_a_second_ruling_is_reported_or_refused(server, run):
    run("import park votes.csv --create")
    assert "reverses" not in run("rule park clip-000.wav --yes siren --no-replace")
    refusal = run("rule park clip-000.wav --no siren --no-replace", Code.CONFLICT)
    assert "has 'siren'" in refusal and "--replace" in refusal
    assert "reverses an earlier ruling on siren" in run("rule park clip-000.wav --no siren")
