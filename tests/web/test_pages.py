from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient

from earwitness.api.middleware.guard import COOKIE
from earwitness.services.projects import keys, projects
from tests import sounds
from tests.api.test_addresses import as_released
from tests.web.reading import home, read
from tests.web.touring import crawl, furnished

MARKUP = "<x-evil a='1' b=\"2\">&lt;{{7*7}}?#%"
SECTIONS = (
    "",
    "/annotators",
    "/review",
    "/agreement",
    "/models",
    "/tag",
    "/import",
    "/collect",
    "/checks",
    "/jobs",
    "/publish",
    "/settings",
    "/clips",
)


@as_released()
def test_every_link_works_and_names_stay_text(api):
    name, (_, start) = f"p{MARKUP}", furnished(api, MARKUP, "../")
    others = len(api.all("/v1/projects")) - 1  # of earlier tests, which may fill the first page
    cursor = api.get("/v1/projects", limit=others)["next"] if others else ""
    pages = [read(api.http, "/", params={"cursor": cursor} if cursor else {})]
    pages += crawl(api.http, *start)
    visited = {"".join(urlsplit(page.address).path.split("/")[3:4]) for page in pages}
    assert visited == {
        "annotator",
        "edit",
        "merge",
        "clip",
        "experiments",
        "similar",
        *(section.strip("/") for section in SECTIONS),
    }
    for page in pages:
        assert name in page.text and page.unlabelled == []
        assert len(page.values("id")) == len(set(page.values("id")))
        for element, attributes in page.elements:
            assert element not in ("x-evil", "style") and (element != "script" or "src" in attributes)
            assert not any(key in ("a", "b", "style") or key.startswith("on") for key in attributes)


def test_each_empty_state_says_what_to_do(api, project):
    def texts():
        return [
            read(api.http, home(project) + section).text
            for section in ("", "/annotators", "/review", "/models", "/tag", "/import")
        ]

    *results, models, tagging, _ = texts()
    assert all("Import annotations" in text for text in [*results, models]) and "Go to the models" in tagging
    project.annotate(("1.wav", "x", []))
    *results, models, _, _ = texts()
    assert all("Find the labels" in text for text in results) and "Add audio" in models
    project.run("/consensus", {"method": "any"})
    assert "Up to date" in texts()[0]
    project.post("/tags", {"tags": ["added later"]})
    assert all("Refresh results" in text for text in texts()[:2])
    assert "no evidence" in read(api.http, f"{home(project)}/review?clip=1.wav&tag=added+later").text
    assert "added later" in read(api.http, f"{home(project)}/annotator?name=x").text


def test_annotators_are_sorted_filtered_and_paged(api, project):
    _, answers = sounds.simulate(40)
    project.annotate(*answers, *[("clip-000.wav", f"once_{number:02}", []) for number in range(50)])
    project.run("/consensus")

    def names(**query):
        links = read(api.http, f"{home(project)}/annotators", params=query).values("href")
        return [link.partition("=")[2] for link in links if "/annotator?" in link]

    competence = {person["name"]: person["competence"] for person in project.all("/annotators")}
    ranked = names(sort="competence") + names(sort="competence", start=50)
    rated = sorted(filter(None, competence.values()), reverse=True)
    assert [competence[name] for name in ranked] == rated + [None] * (len(competence) - len(rated))
    assert names(sort="false_alarm_rate")[0] == "random"
    assert names(sort="name", order="ascending") == sorted(competence)[:50]
    assert names(search="E_4") == [f"once_4{digit}" for digit in range(10)] and names(search="%") == []
    assert names(flagged=True) == ["random"]

    def sizes(search, view="false_alarm_rate"):
        page = read(api.http, f"{home(project)}/annotators", params={"view": view, "search": search})
        return [int(found["class"][-1]) for element, found in page.elements if element == "td" and found]

    assert max(sizes("once_00")) < min(sizes("careful-0"))
    assert len(sizes("once_00", "hit_rate")) < len(sizes("careful-0", "hit_rate"))
    project.delete("/annotators/random")
    assert "random" not in names()


def test_refreshing_repeats_the_runs_own_settings(api, project):
    project.annotate(("1.wav", "x", []), ("1.wav", "y", ["siren"]))
    project.run("/consensus", {"method": "mace", "restarts": 2, "exclude": ["y"]})
    project.annotate(("2.wav", "x", []))
    body = read(api.http, home(project)).values("data-body")[0]
    project.run("/consensus", content=body, headers={"content-type": "application/json"})
    new, old = project.all("/consensus")
    assert new["settings"] == old["settings"]


def test_errors_at_page_addresses_are_pages(site, monkeypatch):
    project, other = site.project(), site.project()
    job = other.wait(
        other.post("/imports", expect=202, files={"file": ("a.csv", "clip,annotator,tags\n1,x,siren")})
    )
    for address, status, detail in [
        ("/projects/absent", 404, "There is no project 'absent'"),
        (f"{home(project)}/nowhere", 404, "There is no page"),
        (f"{home(project)}/annotators?sort=height", 422, "sort"),
        (f"{home(project)}/import?job={job['id']}", 404, "not a finished import into this project"),
    ]:
        assert detail in read(site.http, address, status).text
    assert "There is no page" in read(site.http, "/nowhere", 404, headers={"accept": "text/html"}).text
    assert "only on this machine" in read(site.http, "/", 403, headers={"host": "example.org"}).text
    site.get("/v1/projects/absent", 404)

    monkeypatch.setattr(projects, "listing", None)
    failing = TestClient(site.http.app, "http://localhost", False, client=("127.0.0.1", 1))
    assert "Its log has the cause" in read(failing, "/", 500).text


def test_the_reference_has_every_call_and_the_document_no_page(site):
    page, paths = read(site.http, "/docs"), site.http.get("/openapi.json").json()["paths"]
    assert all(f"{method.upper()} {path}" in page.text for path in paths for method in paths[path])
    assert {link[1:] for link in page.values("href") if link.startswith("#")} <= set(page.values("id"))
    assert all(link.startswith("http://localhost/") for link in page.links())
    assert not any(path == "/" or path.startswith(("/projects", "/sign", "/docs")) for path in paths)


@pytest.mark.parametrize("origin", ["http://localhost", "https://localhost"])
def test_a_read_only_key_for_one_project_sees_no_more(site, origin):
    project, other = site.project(), site.project()
    project.annotate(("1.wav", "x", ["siren"]), ("1.wav", "y", []))
    project.run("/consensus", {"method": "majority"})
    project.post("/rulings", {"clip": "1.wav", "tags": [], "asked": ["music"]})
    with site.backend.write() as session:
        secret = keys.create(session, "test", True, project.prefix.split("/")[-1])
    assert site.http.post("/sign-in", data={"key": "wrong"}).status_code == 401
    reply = site.http.post(
        "/sign-in", data={"key": secret}, headers={"origin": origin}, follow_redirects=False
    )
    cookie = reply.headers["set-cookie"]
    assert (
        "HttpOnly" in cookie and "SameSite=strict" in cookie and ("Secure" in cookie) == ("https" in origin)
    )

    site.http.headers["cookie"] = f"{COOKIE}={secret}"
    start = read(site.http, "/")
    assert [link for link in start.values("href") if link.startswith("/projects")] == [home(project)]
    for page in [start, *(read(site.http, home(project) + section) for section in SECTIONS)]:
        assert page.values("data-call") == [] and "file" not in page.values("type")
    assert "alone" in read(site.http, home(other), 403).text
