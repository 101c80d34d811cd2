from earwitness.cli.failures import Code
from earwitness.client import Client


def test_a_merge_is_shown_before_it_is_made(server, run):
    run("import joined votes.csv --create")
    assert "--yes" in run("merge joined tag siren music", Code.BAD_INPUT)
    preview = run("merge joined tag siren music --dry-run")
    assert "would do this" in preview and "A yes on either tag" in preview and "What stands" in preview
    assert "no aliases" in run("aliases joined")
    assert "Merged tag 'siren' into 'music'" in run("merge joined tag siren music --yes")
    assert run("aliases joined").split()[-3:] == ["tag", "siren", "music"]
    assert "0 clips got audio" in run("accept-matches joined --yes")


def test_an_export_from_a_run_before_the_merge_says_so(server, run):
    run("import outdated votes.csv --create")
    run("consensus outdated --method majority")
    number = Client(server.url).project("outdated").consensus.newest()["id"]
    assert "has changed" not in run(f"export outdated --consensus {number} -o fresh.csv")
    run("merge outdated tag siren music --yes")
    assert f"has changed since consensus {number}" in run(f"export outdated --consensus {number} -o old.csv")
