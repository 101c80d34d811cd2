import pytest
from fastapi.testclient import TestClient

from tests.api.test_clips import zipped
from tests.service import in_process
from tests.sounds import sound


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_json_bytes": 2_000, "max_upload_bytes": 100_000, "max_unpacked_bytes": 200_000}
    limits |= {"max_files": 3, "max_audio_seconds": 1, "max_tags": 4, "max_batch_votes": 9}
    with in_process([], data_dir=tmp_path_factory.mktemp("data"), **limits) as api:
        yield api


@pytest.mark.parametrize(
    ("host", "status"), [("rebound.example", 403), ("LOCALHOST:80", 200), ("[::1]:8", 200)]
)
def test_with_no_keys_only_loopback_names_are_answered(strict, host, status):
    strict.request("GET", "/v1/projects", status, headers={"host": host})


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://localhost:9999", "sec-fetch-site": "same-site"}, 403),
        ({"origin": "http://localhost"}, 200),
        ({"sec-fetch-site": "same-origin"}, 200),
    ],
)
def test_pages_on_other_sites_cannot_write(strict, headers, status):
    strict.project().post("/clips", expect=status, files={"files": ("a.wav", sound())}, headers=headers)


def test_input_past_a_limit_is_refused_by_the_limits_name(strict):
    project, as_json = strict.project(), {"content-type": "application/json"}
    refusals = {
        "MAX_JSON_BYTES": project.post(
            "/gold", expect=413, content=iter([b" " * 1_500] * 2), headers=as_json
        ),
        "MAX_UPLOAD_BYTES": project.upload({"a.wav": bytes(100_001)}, 413),
        "MAX_UNPACKED_BYTES": project.upload({"a.zip": zipped({"a.wav": bytes(200_001)})}, 413),
        "MAX_FILES": project.upload({"a.zip": zipped(dict.fromkeys("abcd", b""))}, 413),
        "MAX_TAGS": project.post("/tags", {"tags": ["a", "b"]}, 413),
        "MAX_BATCH_VOTES": project.annotate(*[("a", who, []) for who in "wxyz"], expect=413),
    }
    for setting, refusal in refusals.items():
        assert setting in refusal["detail"]
    assert project.upload({"long.wav": sound(seconds=1.5)})[0]["status"] == "rejected"
    assert project.get()["counts"]["clips"] == 0


def test_with_no_keys_a_caller_from_elsewhere_is_refused(strict):
    through_proxy = TestClient(strict.http.app, "http://localhost", client=("192.0.2.1", 50000))
    assert "earwitness keys create" in through_proxy.get("/v1/projects").json()["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        *(({name: "127.0.0.1"}, 403) for name in ("X-Forwarded-For", "X-Real-IP", "CF-Connecting-IP")),
        *(({name: "x"}, 403) for name in ("Forwarded", "Via", "X-Forwarded-Host", "X-Forwarded-Proto")),
        ({"sec-fetch-site": "same-origin", "referer": "https://lab.example/projects/park"}, 403),
        ({"sec-fetch-site": "same-origin", "referer": "http://localhost/projects/park"}, 200),
        ({"sec-fetch-site": "cross-site", "referer": "https://lab.example/a-link-to-it"}, 200),
        ({"connection": "close"}, 200),  # as Python's urllib sends
    ],
)
def test_with_no_keys_any_sign_of_a_proxy_is_refused(strict, headers, status):
    strict.request("GET", "/v1/projects", status, headers=headers)


def test_a_json_call_cannot_borrow_the_limit_for_uploads(strict):
    headers = {"content-type": "multipart/form-data; boundary=x"}
    assert (
        "MAX_JSON_BYTES"
        in strict.post("/v1/projects", expect=413, content=bytes(3_000), headers=headers)["detail"]
    )


def test_deeply_nested_json_is_refused(api):
    headers = {"content-type": "application/json"}
    assert "nested" in api.post("/v1/projects", expect=422, content=b"[" * 100_000, headers=headers)["detail"]


def test_odd_addresses_get_a_problem_document(api):
    api.get("/v1/projects/a%00b", 422)
    api.get("/v1/jobs/99999999999999999999", 422)
    assert "openapi.json" in api.get("/v1/nothing", 404)["detail"]
