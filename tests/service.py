"""A running service as the tests use it."""

import re
import uuid
from contextlib import contextmanager
from functools import cache

import httpx2
import orjson
from fastapi.testclient import TestClient
from jsonschema import Draft202012Validator

from earwitness.api.app import create_app
from earwitness.backend import Backend
from earwitness.db.migrate import migrate
from earwitness.queues import THREADS
from earwitness.settings import Settings
from earwitness_worker.polling import Poller
from earwitness_worker.tasks.registry import create_tasks
from tests import servers

TAGS = ["dog barking", "siren", "music"]


class Api:
    """Calls below one address. Each checks the status, and holds the reply to the OpenAPI document."""

    def __init__(self, http, prefix="", backend=None):
        self.http, self.prefix, self.backend = http, prefix, backend

    def request(self, method, path, expect, **options):
        reply = self.http.request(method, path if path.startswith("/v1/") else self.prefix + path, **options)
        assert reply.status_code == expect, reply.text
        if expect == 204 or not reply.headers["content-type"].endswith(("/json", "+json")):
            return reply
        _check_against_document(self.http, reply)
        return reply.json()

    def get(self, path="", expect=200, **query):
        return self.request("GET", path, expect, params=query)

    def post(self, path, body=None, expect=200, **options):
        return self.request("POST", path, expect, json=body, **options)

    def patch(self, path, body, expect=200):
        return self.request("PATCH", path, expect, json=body)

    def delete(self, path="", expect=204, **query):
        return self.request("DELETE", path, expect, params=query)

    def all(self, path, **query):
        page = self.get(path, **query)
        items = page["items"]
        while page["next"]:
            page = self.get(path, **query, cursor=page["next"])
            items += page["items"]
        return items

    def wait(self, job):
        return self.get(f"/v1/jobs/{job['id']}", wait=280)

    def run(self, path, body=None, **options):
        """Start a job, and return its result."""
        job = self.wait(self.post(path, body, 202, **options))
        assert job["status"] == "succeeded", job
        return job["result"]

    def project(self, tags=TAGS, **fields):
        name = self.post("/v1/projects", {"name": uuid.uuid4().hex, "tags": tags, **fields}, 201)["name"]
        return Api(self.http, f"/v1/projects/{name}", self.backend)

    def annotate(self, *answers, expect=200):
        """Send (clip, annotator, tags[, asked]) tuples."""
        records = [dict(zip(("clip", "annotator", "tags", "asked"), row, strict=False)) for row in answers]
        return self.post("/annotations", {"annotations": records}, expect)

    def upload(self, files, expect=200, **query):
        """Send a mapping of names to bytes, and return the items."""
        reply = self.post(
            "/clips", expect=expect, files=[("files", pair) for pair in files.items()], params=query
        )
        return reply.get("items", reply)

    def predict(self, data, expect=200, name="new.wav", **query):
        return self.post("/predictions", expect=expect, files={"file": (name, data)}, params=query)


@contextmanager
def in_process(queues=THREADS, **values):
    """The service with its workers as threads, which spares each test the import of torch."""
    pollers = {}
    settings = Settings.model_construct(**values)  # unmoved by the user's own environment
    backend = Backend(settings, lambda queue: queue in pollers and pollers[queue].wake())
    migrate(backend.database)
    pollers.update({queue: Poller(backend, create_tasks(backend, queue, "test"), queue) for queue in queues})
    for poller in pollers.values():
        poller.start()
    try:
        with TestClient(create_app(backend), "http://localhost", client=("127.0.0.1", 50000)) as http:
            yield Api(http, backend=backend)
    finally:
        for poller in pollers.values():
            poller.stop()
        backend.database.engine.dispose()


@contextmanager
def served(**settings):
    """The service as `earwitness serve` runs it. The `Api` also has the `process`."""
    with (
        servers.earwitness("serve", "--port", 0, **settings) as process,
        httpx2.Client(base_url=process.banner.split()[-1], timeout=300) as http,
    ):
        api = Api(http)
        api.process = process
        yield api


_document = {}


def _check_against_document(http, reply):
    if not _document:
        _document.update(http.get("/openapi.json").raise_for_status().json())
    if reply.status_code >= 400:
        assert reply.headers["content-type"] == "application/problem+json"
        return _validator(b'{"$ref": "#/components/schemas/Problem"}').validate(reply.json())
    method, path = reply.request.method.lower(), reply.request.url.path
    operation = next(
        operations[method]
        for template, operations in _document["paths"].items()
        if method in operations and _pattern(template).fullmatch(path)
    )
    schema = operation["responses"][str(reply.status_code)]["content"]["application/json"]["schema"]
    body = reply.json()
    sample = {**body, "items": body["items"][:20]} if "items" in body else body
    return _validator(orjson.dumps(schema)).validate(sample)


@cache
def _pattern(template):
    return re.compile(re.sub(r"{\w+}", "[^/]+", re.sub("{(clip|annotator|tag)}", ".+", template)))


@cache
def _validator(schema):
    return Draft202012Validator({**orjson.loads(schema), "components": _document["components"]})
