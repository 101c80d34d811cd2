import logging
import re
from unittest import mock
from urllib.parse import quote

import pytest

from tests.api.test_imports import send
from tests.sounds import sound

STEPS = ["..", ".", "../tags/siren", "x/../a", "./a", "../../other"]


def as_released():
    """The first release took names with dot steps, and what it stored stays."""
    return mock.patch("earwitness.names.DOT_STEP", re.compile("(?!)"))


def stored_as(project, name):
    with as_released():
        project.annotate(("a", "a", ["siren"]))
        project.annotate((name, name, ["siren"]))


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


@pytest.mark.parametrize("name", ["..", "../tags/siren", "../annotators/a"])
@pytest.mark.parametrize("method", ["DELETE", "PATCH"])
def test_a_stored_name_that_a_library_resolves_changes_nothing_else(project, method, name):
    stored_as(project, name)
    before = state(project)
    detail = project.request(method, f"/clips/{name}", 409, json={"name": "new"})["detail"]
    assert state(project) == before
    for kind in ("clips", "annotators"):  # as the refusal advises
        address = detail.split()[-1].replace("/clips/?", f"/{kind}/?")
        assert project.http.patch(address, json={"name": "tidy"}).status_code == 200
    project.delete(f"/clips/{name}")


@pytest.mark.parametrize("name", ["..", " . ", "../tags/siren", "a/../..", "./ .."])
def test_no_new_name_leads_out_of_its_collection(project, name):
    project.annotate(("a", "a", []))
    for answer in ((name, "a", []), ("a", name, [])):
        assert "address" in project.annotate(answer, expect=422)["detail"]
    for path in ("/clips/a", "/annotators/a", "/tags/siren"):
        project.patch(path, {"name": name}, 422)
    project.post("/tags", {"tags": [name]}, 422)
    project.post("/gold", {"labels": [{"clip": name, "tags": []}]}, 422)
    project.patch("/clips", {"clips": [{"name": name}]}, 422)
    project.http.post(f"{project.prefix}/clips", files={"files": (name, sound())})
    project.http.post(f"{project.prefix}/embeddings", files={"file": ("v.csv", f"clip,x\n{name},1")})
    assert [clip["name"] for clip in project.all("/clips")] == ["a"]


def test_relative_paths_import_and_go_to_the_clips_that_are_stored_under_them(project):
    with as_released():
        project.annotate(("../audio/old.wav", "ann", ["siren"]))
    table = b"clip,annotator,tags\n../audio/old.wav,ann,siren\n../audio/a.wav,ann,siren\n./b.wav,ann,siren"
    assert [send(project, table)["created"] for _ in range(2)] == [2, 0]
    assert {clip["name"] for clip in project.all("/clips")} == {"../audio/old.wav", "audio/a.wav", "b.wav"}
    project.annotate(("../c.wav", "ann", []), ("c.wav", "ann", []), expect=422)


def test_the_log_keeps_the_project_and_ids_but_no_other_name(project, caplog):
    caplog.set_level(logging.INFO, "earwitness.api")
    for path in ("/annotators/ann@x.org", "/annotators/?name=ann@x.org", "/ann@x.org", "/models/7"):
        project.http.get(project.prefix + path)
    project.http.get("/v1/annotators/ann@x.org")
    logged = [
        record.fields["path"]
        for record in caplog.records
        if record.name == "earwitness.api.middleware.observing"
    ]
    expected = ["/annotators/*", "/annotators/*", "/*", "/models/7"]
    assert logged == [*(project.prefix + path for path in expected), "/*"]
