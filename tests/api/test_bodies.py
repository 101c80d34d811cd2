"""Refusing a body costs less than accepting one."""

import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.routing import APIRoute
from hypothesis import example, given, settings
from hypothesis import strategies as st

from earwitness.api.app import RESOURCES
from earwitness.api.bodies import lazy_json
from earwitness.api.bodies.routing import Route
from earwitness.errors import InvalidInput
from earwitness.services.votes import ingest
from tests.service import in_process

AS_JSON = {"content-type": "application/json"}
ANSWER = {"clip": "a", "annotator": "x", "tags": ["siren"]}
TEXT = st.text('ab ,:"\\[]{}\né😀', max_size=12)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(TEXT, inner, max_size=4),
    max_leaves=20,
)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with in_process([], data_dir=tmp_path_factory.mktemp("data")) as api:
        yield api


def whole(value):
    if isinstance(value, dict):
        return {name: whole(each) for name, each in value.items()}
    return list(map(whole, value)) if isinstance(value, lazy_json.Array | list) else value


@settings(max_examples=300)
@given(
    VALUES,
    st.sampled_from([None, 1]),
    st.integers(2, 30),
    st.integers(0, 300),
    st.text(',"\\[]{}: 1', max_size=2),
)
@example([1, 2], None, 2, 3, ",")
@example([], None, 2, 1, "   ")
def test_in_any_window_a_text_reads_as_the_standard_library_reads_it(value, indent, window, place, typo):
    good = json.dumps(value, indent=indent, ensure_ascii=bool(indent))
    place %= len(good)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lazy_json, "WINDOW", window)
        patch.setattr(lazy_json, "MAX_DEPTH", 100)
        for text in (good, good[:place] + typo + good[place:], good[:place] + typo + good[place + 1 :]):
            try:
                expected = json.loads(text)
            except ValueError:
                with pytest.raises(InvalidInput, match="not valid JSON"):
                    whole(lazy_json.Document(text.encode()).value())
            else:
                assert whole(lazy_json.Document(text.encode()).value()) == expected


def test_every_call_with_a_body_has_the_route_that_reads_it_cheaply():
    routes = [route for resource in RESOURCES for route in resource.router.routes]
    with_body = [route for route in routes if isinstance(route, APIRoute) and route.body_field]
    assert with_body and [route.name for route in with_body if not isinstance(route, Route)] == []


def posted(project, method, path, body, expect):
    """Return the reply, and the most memory that the request took as a multiple of its body."""
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    tracemalloc.start()
    try:
        reply = project.http.request(method, project.prefix + path, content=content, headers=AS_JSON)
        assert reply.status_code == expect, reply.text[:500]
        return reply.json(), tracemalloc.get_traced_memory()[1] / len(content)
    finally:
        tracemalloc.stop()


MANY = 500_000
BAD = {
    "empty objects": ("POST", "/annotations", {"annotations": [{}] * MANY}, "annotations[0].clip: Field"),
    "a misspelt field": (
        *("POST", "/gold", {"labels": [{"clip": "a", "tag": []}] * (MANY // 5)}),
        "labels[0].tag: There is no such field",
    ),
    "a list in an item": (
        *("POST", "/annotations", {"annotations": [ANSWER, ANSWER | {"asked": [[]] * MANY}]}),
        "annotations[1].asked[0]",
    ),
    "fields in an item": (
        *("PATCH", "/clips", {"clips": [dict.fromkeys(range(MANY // 2))]}),
        "different fields",
    ),
    "an unknown list": ("POST", "/consensus", {"excluded": [{}] * MANY}, "Did you mean 'exclude'"),
    "an inherited list": ("POST", "/models", {"exclude": [None] * MANY}, "exclude[0]"),
    "a list for an object": ("POST", "/consensus", [{}] * MANY, "should be an object"),
    "nesting": ("POST", "/tags", b'{"tags":' + b"[" * 2 * MANY + b"]" * 2 * MANY + b"}", "nested"),
    "a long name": ("POST", "/gold", {"labels": [{"clip": "a", "tags": ["ab " * MANY]}]}, "at most 500"),
    "a long field name": ("POST", "/tags", {"tags": [], "x" * 4 * MANY: 0}, "no such field"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_large_bad_body_is_refused_by_its_first_fault_in_little_memory(project, case):
    method, path, body, cause = BAD[case]
    reply, memory = posted(project, method, path, body, 422)
    assert cause in reply["detail"] and len(reply["detail"]) < 1_000
    assert memory < 7  # accepting takes over ten


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_large_batch_is_stored_whole_or_not_at_all(project, encoding):
    rows = [ANSWER | {"clip": f'é "{number}", [\\'} for number in range(3_000)]
    text = json.dumps({"annotations": rows}, indent=2, ensure_ascii=False)

    def send(text, expect):
        return project.post("/annotations", expect=expect, content=text.encode(encoding), headers=AS_JSON)

    before, _, after = text.rpartition('"siren"')
    assert f"at character {len(before)}." in send(f"{before}siren{after}", 422)["detail"]
    assert "annotations[2999].tags[0]" in send(f"{before}null{after}", 422)["detail"]
    assert "left open" in send(before, 422)["detail"]
    assert send(text, 200)["created"] == len(rows)
    assert {clip["name"] for clip in project.all("/clips")} == {row["clip"] for row in rows}


def test_others_are_answered_while_a_large_body_is_read(project, monkeypatch):
    reading, answered, items = threading.Event(), threading.Event(), lazy_json.Document.items

    def slow_items(*arguments):
        reading.set()
        assert answered.wait(60)
        return items(*arguments)

    monkeypatch.setattr(lazy_json.Document, "items", slow_items)
    with ThreadPoolExecutor() as pool:
        large = pool.submit(project.post, "/annotations", {"annotations": [ANSWER] * 30_000})
        assert reading.wait(60) and project.annotate(("b", "y", []))["created"] == 1
        answered.set()
        assert large.result()["created"] == 1


def test_a_form_has_few_and_short_fields(project):
    many = [(f"field{number}", ("a.csv", b"")) for number in range(500)]
    assert "different fields" in project.post("/imports", expect=422, files=many)["detail"]
    long = {"data": {"annotator": "x" * 100_000}, "files": {"file": b""}}
    assert "maximum size" in project.post("/imports", expect=400, **long)["detail"]


@pytest.mark.parametrize("where", [(lazy_json.Document, "items"), (ingest, "from_records")])
def test_a_request_that_runs_out_of_memory_says_so(project, monkeypatch, where):
    monkeypatch.setattr(*where, lambda *_, **__: bytes(2**60))
    detail = project.post("/annotations", {"annotations": [ANSWER] * 3_000}, 507)["detail"]
    assert "ran out of memory" in detail and project.get()["counts"]["annotations"] == 0
