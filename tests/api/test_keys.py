import logging
import re

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import select

from earwitness.db.tables import Key
from earwitness.services.projects import keys
from tests.linking import bearer, invite, join
from tests.service import Api, in_process

OPEN_TO_ALL = ("/healthz", "/readyz", "/static", "/sign-in", "/sign-out", "/answer")
FILTERED_BY_KEY = {
    ("GET", path) for path in ("/", "/docs", "/glossary", "/openapi.json", "/v1/projects", "/v1/jobs")
}


@pytest.fixture(scope="module")
def locked(new_settings):
    with in_process([], **new_settings()) as api:
        for name in ("ours", "theirs"):
            api.post("/v1/projects", {"name": name, "tags": ["a"]}, 201)
            api.post(
                f"/v1/projects/{name}/annotations",
                {"annotations": [{"clip": "1", "annotator": "1", "tags": []}]},
            )
            api.post(f"/v1/projects/{name}/consensus", expect=202)
        yield api


def new_key(api, read_only=False, project=None):
    with api.backend.write() as session:
        return {"authorization": f"Bearer {keys.create(session, 'test', read_only, project)}"}


def every_call(api):
    """From the app, so that no new route is missed. Each aims at the project "ours" or its job."""
    calls = {
        (method, re.sub(r"{.*?}", "1", route.path.replace("{project}", "ours")))
        for route in iter_route_contexts(api.http.app.routes)
        for method in getattr(route, "methods", None) or ["GET"]
        if method != "HEAD" and not route.path.startswith(OPEN_TO_ALL)
    }
    assert len(calls) > 60
    return sorted(calls)


def unread_body():
    raise AssertionError("the body was read")
    yield


def status(api, method, path, headers):
    return api.http.request(
        method, path, headers=headers, content=unread_body(), follow_redirects=False
    ).status_code


def test_every_route_refuses_a_missing_or_wrong_key_before_reading_the_body(locked):
    new_key(locked)
    for method, path in every_call(locked):
        is_page = method == "GET" and not path.startswith(("/v1", "/metrics", "/openapi"))
        for headers in ({}, {"authorization": "Bearer ew_wrong"}):
            assert status(locked, method, path, headers) == (303 if is_page else 401), path
    assert locked.http.get("/healthz").status_code == locked.http.get("/readyz").status_code == 200


def test_a_read_only_key_reads_and_every_route_refuses_its_writes(locked):
    headers = new_key(locked, read_only=True)
    assert {
        status(locked, method, path, headers) for method, path in every_call(locked) if method != "GET"
    } == {403}
    assert locked.request("GET", "/v1/projects/ours", 200, headers=headers)["counts"]["annotations"] == 1


def test_every_route_refuses_another_projects_key(locked):
    headers = new_key(locked, project="theirs")
    for call in set(every_call(locked)) - FILTERED_BY_KEY:
        assert status(locked, *call, headers) == 403, call
    for sideways in ("/v1/jobs/+1", "/v1/jobs/1.0", "/v1/jobs?project=ours", "/v1/projects/%20ours"):
        assert status(locked, "GET", sideways, headers) == 403
    assert [row["name"] for row in locked.request("GET", "/v1/projects", 200, headers=headers)["items"]] == [
        "theirs"
    ]
    assert [job["id"] for job in locked.request("GET", "/v1/jobs", 200, headers=headers)["items"]] == [2]
    assert (
        locked.post("/v1/jobs/2/cancel", headers=headers | {"host": "lab.example"})["status"] == "cancelled"
    )


@pytest.mark.parametrize("has_keys", [True, False])
def test_every_route_but_its_own_refuses_a_link(locked, api, has_keys):
    service, admin = (locked, new_key(locked)) if has_keys else (api, {})
    project = Api(service.http, "/v1/projects/ours") if has_keys else api.project()
    personal, shared = invite(project, "1", headers=admin), invite(project, headers=admin)
    others = [call for call in every_call(service) if not call[1].startswith("/v1/link/")]
    for secret in (personal.secret, join(shared).secret):
        assert {status(service, *call, bearer(secret)) for call in others} == {403}
    assert status(service, "GET", "/v1/projects", {"cookie": f"earwitness_key={personal.secret}"}) == 403
    for call in set(every_call(service)) - set(others):
        assert status(service, *call, admin) == 403
        assert status(service, *call, bearer("ewl_wrong")) == 401
    if has_keys:
        assert service.http.post("/sign-in", data={"key": personal.secret}).status_code == 401


def test_a_projects_key_cannot_tell_which_other_projects_exist(locked):
    headers = new_key(locked, project="theirs")

    def replies(name):
        calls = [
            ("PATCH", "/v1/projects/theirs", {"json": {"name": name}}),
            ("POST", "/v1/projects", {"json": {"name": name}}),
            ("POST", "/v1/archives", {"data": {"name": name}, "files": {"file": b""}}),
            *(("GET", f"{path}{name}", {}) for path in ("/v1/projects/", "/projects/", "/v1/jobs?project=")),
        ]
        sent = (locked.http.request(method, path, headers=headers, **body) for method, path, body in calls)
        return [(reply.status_code, reply.text) for reply in sent]

    assert replies("ours") == replies("ourz") and {status for status, _ in replies("ours")} == {403}
    for path in ("/", "/projects/theirs", "/projects/theirs/nothing", "/v1/projects/theirs/clips/our"):
        assert not re.search(r"\bours\b", locked.http.get(path, headers=headers).text)
    locked.request("PATCH", "/v1/projects/theirs", 200, headers=headers, json={"name": "theirs"})


def test_a_key_dies_with_its_project(locked):
    admin = new_key(locked)
    locked.post("/v1/projects", {"name": "brief", "tags": []}, 201, headers=admin)
    headers = new_key(locked, project="brief")
    locked.request("DELETE", "/v1/projects/brief", 204, headers=admin)
    locked.post("/v1/projects", {"name": "brief", "tags": []}, 201, headers=admin)
    locked.request("GET", "/v1/projects/brief", 401, headers=headers)


def test_keys_are_neither_stored_nor_logged_and_revoking_all_keeps_the_service_locked(locked, caplog):
    caplog.set_level(logging.DEBUG, "earwitness")
    headers = new_key(locked)
    secret = headers["authorization"].split()[1]
    locked.request("GET", "/v1/projects", 200, headers=headers, params={"key": secret})
    with locked.backend.write() as session:
        assert secret not in str(session.execute(select(Key.__table__)).all())
        for key in keys.listing(session):
            keys.revoke(session, key["id"])
    ours = [vars(record) for record in caplog.records if record.name.startswith("earwitness")]
    assert ours and secret not in str(ours)
    assert "revoked" in locked.request("GET", "/v1/projects", 401, headers=headers)["detail"]
    locked.get("/v1/projects", 401)
