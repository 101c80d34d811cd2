from earwitness.cli.failures import Code


def test_an_earlier_name_is_listed_until_it_is_removed(server, run):
    run("import park votes.csv --create")
    run("rename park alarm --tag siren")
    assert "votes on it go to 'alarm'" in run("import park votes.csv")
    assert "earlier name of the tag 'alarm'" in run("add-tags park siren")
    assert run("aliases park").split()[-3:] == ["tag", "siren", "alarm"]
    assert "--kind" in run("aliases park --remove siren", Code.BAD_INPUT)
    run("aliases park --kind tag --remove siren")
    assert "no aliases" in run("aliases park")
    assert "Unknown tag 'siren'" in run("import park votes.csv", Code.BAD_INPUT)
