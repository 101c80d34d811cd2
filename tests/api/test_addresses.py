import logging
from urllib.parse import quote

import pytest
from sqlalchemy import update

from earwitness.db.tables import Annotator, Clip

STEPS = ["..", ".", "../tags/siren", "x/../a", "./a", "../../other"]


def stored_as(project, name):
    """Give a clip and an annotator a name that only an earlier release would take."""
    placeholder = project.prefix.rpartition("/")[2]
    project.annotate(("a", "a", ["siren"]), (placeholder, placeholder, ["siren"]))
    with project.backend.write() as session:
        for table in (Clip, Annotator):
            session.execute(update(table).where(table.name == placeholder).values(name=name))


def state(project):
    return project.get()["tags"], [(row["clip"], row["annotator"]) for row in project.all("/annotations")]


@pytest.mark.parametrize(
    "tail",
    [
        "/",
        "//",
        "/annotators/",
        "/clips/",
        "/tags/",
        "/annotators/.",
        "/embeddings/",
        "%2F",
        "%2Ftags%2Fsiren",
    ],
)
def test_an_address_near_anothers_deletes_nothing(project, tail):
    project.annotate(("a", "ann", ["siren"]))
    before = state(project)
    reply = project.http.delete(project.prefix + tail, follow_redirects=True)
    assert reply.status_code in (404, 405, 422) and not reply.history
    assert state(project) == before


@pytest.mark.parametrize(
    "call", ["?annotator=ann", "?name=ann", "/embeddings?clip=a", "/rulings?clip=a&tags=x"]
)
def test_a_parameter_that_would_narrow_a_deletion_is_not_ignored(project, call):
    project.annotate(("a", "ann", []))
    project.post("/rulings", {"clip": "a", "tags": ["siren"]})
    assert "nothing was deleted" in project.http.delete(project.prefix + call).json()["detail"]
    assert len(project.all("/rulings")) == 1


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("kind", ["clips", "annotators"])
def test_a_stored_name_with_dot_steps_is_reached_through_the_query(project, kind, name):
    stored_as(project, name)
    address = f"{project.prefix}/{kind}/?name={quote(name)}"
    assert project.http.get(address).json()["name"] == name
    assert project.http.delete(f"{address}&name=a").status_code == 422
    assert project.http.delete(address).status_code == 204
    assert state(project) == (["dog barking", "siren", "music"], [("a", "a")])


def test_the_log_keeps_the_project_and_ids_but_no_other_name(project, caplog):
    caplog.set_level(logging.INFO, "earwitness.api")
    for path in ("/annotators/ann@x.org", "/annotators/?name=ann@x.org", "/ann@x.org", "/models/7"):
        project.http.get(project.prefix + path)
    project.http.get("/v1/annotators/ann@x.org")
    logged = [record.fields["path"] for record in caplog.records if record.name == "earwitness.api.observing"]
    expected = ["/annotators/*", "/annotators/*", "/*", "/models/7"]
    assert logged == [*(project.prefix + path for path in expected), "/*"]
