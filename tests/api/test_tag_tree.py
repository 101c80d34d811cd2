import pytest

from earwitness.tag_tree import MOST_LEVELS
from tests.api.test_exports import download

TREE = {"dog": "animal", "bark": "dog", "bird": "animal"}


@pytest.fixture
def project(api):
    project = api.project(["bark", "animal", "dog", "bird", "rain"])
    for child, parent in TREE.items():
        assert project.patch(f"/tags/{child}", {"parent": parent.upper()}) == {
            "name": child,
            "parent": parent,
        }
    return project


def test_a_tree_is_listed_and_exported(project):
    assert project.get("")["parents"] == TREE
    assert {tag["name"]: tag["parent"] for tag in project.all("/tags")} == {
        "animal": None,
        "rain": None,
        **TREE,
    }
    assert download(project, "/exports/tags").text.splitlines()[:3] == ["tag,parent", "bark,dog", "animal,"]
    assert project.patch("/tags/bark", {"parent": None}) == project.get("/tags/bark")
    assert "bark" not in project.get("")["parents"]


def test_a_renamed_parent_keeps_its_children_and_a_deleted_one_hands_them_up(project):
    assert project.patch("/tags/dog", {"name": "hound"}) == {"name": "hound", "parent": "animal"}
    assert project.patch("/tags/rain", {"name": "growl", "parent": "dog"})["parent"] == "hound"
    project.delete("/tags/hound")
    assert project.get("")["parents"] == dict.fromkeys(["bark", "bird", "growl"], "animal")
    project.delete("/tags/animal")
    assert project.get("")["parents"] == {}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"parent": "animal"}, "'animal' would be a kind of 'animal'"),
        ({"name": "beast", "parent": "bark"}, "which is a kind of 'animal'"),
        ({"parent": "rian"}, "Did you mean 'rain'"),
        ({}, "`parent`"),
    ],
)
def test_a_bad_parent_is_refused_with_the_cause(project, change, cause):
    assert cause in project.patch("/tags/animal", change, 422)["detail"]
    assert project.get("")["parents"] == TREE


def test_a_tree_has_a_greatest_depth(api):
    project = api.project([f"t{level}" for level in range(MOST_LEVELS + 1)])
    for level in range(MOST_LEVELS, 1, -1):
        project.patch(f"/tags/t{level}", {"parent": f"t{level - 1}"})
    assert f"{MOST_LEVELS} levels" in project.patch("/tags/t1", {"parent": "t0"}, 422)["detail"]


def test_single_choice_has_no_tree(api):
    project = api.project(["dog", "animal"], choice="single")
    assert "exclude each other" in project.patch("/tags/dog", {"parent": "animal"}, 422)["detail"]
    assert project.patch("/tags/dog", {"parent": None})["parent"] is None
