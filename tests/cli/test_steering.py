def test_a_clip_is_handed_out_until_the_budget_is_spent(run, server):
    run("import steered votes.csv --create")
    run("add-tags steered rain")
    assert "likely to be wrong" in run("progress steered")
    assert "rain" in run("next steered newcomer --json")["asked"]
    assert "1 annotator with no answers" in run("plan steered 3 --annotator recruit")
    assert "the budget is reached" in run("stop-at steered --budget 1 --wrong-labels 0.5")
    assert "Nothing is worth" in run("next steered newcomer")
    lifted = run("stop-at steered --never --json")
    assert (lifted["budget"], lifted["target_wrong_labels"], lifted["stopped"]) == (None, None, None)
