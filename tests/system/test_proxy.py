"""The service behind a real nginx with TLS."""

import re
import ssl
from contextlib import contextmanager

import httpx2
import pytest

from earwitness.api.routes.jobs import Wait
from earwitness.client import Client
from earwitness.services.projects import keys
from earwitness.settings import Settings
from tests import servers
from tests.api.test_addresses import state, stored_as
from tests.client.loopback import listening
from tests.docs.examples import blocks, swapped
from tests.service import Api
from tests.sounds import sound
from tests.web import acting
from tests.web.conftest import browser  # noqa: F401

(DOCUMENTED,) = blocks("docs/reference/deployment.md", "nginx")


def with_only(lines):
    return swapped(DOCUMENTED, r"location / {[^}]*}", f"location / {{ {lines} }}")


STOCK = with_only("proxy_pass http://127.0.0.1:8000;")
HOST_ONLY = with_only(
    "proxy_pass http://127.0.0.1:8000; proxy_http_version 1.1; proxy_set_header Host $host;"
)
REWRITING = with_only("proxy_pass http://127.0.0.1:8000/;")


@pytest.fixture
def service(tmp_path):
    with listening(tmp_path / "data", queues=[]) as running:
        yield running


@contextmanager
def behind(service, block):
    block = swapped(block, "http://127.0.0.1:8000", service.url)
    with servers.running(servers.Nginx, block=block) as nginx:
        trust = ssl.create_default_context(cafile=nginx.certificate)
        with httpx2.Client(base_url=nginx.url, verify=trust, trust_env=False, timeout=60) as nginx.http:
            yield nginx


def lock(service):
    with service.backend.write() as session:
        return keys.create(session, "test", False, None)


@pytest.mark.parametrize("block", [STOCK, HOST_ONLY, DOCUMENTED], ids=["stock", "host only", "documented"])
def test_with_no_keys_nothing_gets_through(service, block):
    with behind(service, block) as nginx:
        for method, path in (("GET", "/v1/projects"), ("POST", "/v1/projects"), ("GET", "/")):
            reply = nginx.http.request(method, path, json={"name": "park"})
            assert reply.status_code == 403 and "earwitness keys create" in reply.text
        assert nginx.http.get("/readyz").status_code == 200
    assert Client(service.url, "").projects() == []


def test_the_documented_settings_take_a_large_upload_and_outlast_the_longest_wait(service):
    with behind(service, DOCUMENTED) as nginx:
        nginx.http.headers["authorization"] = f"Bearer {lock(service)}"
        project, audio = Api(nginx.http).project(), sound(seconds=60)
        assert len(audio) > 2**20 and project.upload({"site//a.wav": audio})[0]["status"] == "created"
        assert project.get(f"/audio/{project.all('/clips')[0]['name']}").content == audio
    size, seconds = (
        int(re.search(pattern, DOCUMENTED)[1]) for pattern in (r"size (\d+)g", r"timeout (\d+)s")
    )
    assert size * 2**30 == Settings.model_construct().max_upload_bytes
    assert seconds > max(getattr(limit, "le", 0) for limit in Wait.__metadata__[0].metadata)


@pytest.mark.parametrize("block", [STOCK, DOCUMENTED], ids=["stock", "documented"])
def test_signing_in_to_the_pages(service, browser, block):  # noqa: F811
    key = lock(service)
    with behind(service, block) as nginx, browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(nginx.url)
        page.locator("[name=key]").fill(key)
        acting.key(page, "Enter")
        page.locator("[data-to='/v1/projects'] [name=name]").fill("park")
        page.keyboard.press("Enter")
        page.wait_for_url(f"{nginx.url}/projects/park/import")
        assert [cookie["secure"] for cookie in context.cookies()] == [True]


@pytest.mark.parametrize("name", ["..", "../tags/siren", "x/../a", "/a"])
def test_the_client_reaches_any_stored_name_through_a_proxy_that_resolves_paths(service, name):
    key = lock(service)
    with behind(service, REWRITING) as nginx:
        nginx.http.headers["authorization"] = f"Bearer {key}"
        plain = Api(nginx.http, backend=service.backend).project()
        stored_as(plain, name)
        with Client(nginx.url, key) as client:
            client.close()
            client._api.http = nginx.http
            project = client.project(plain.get()["name"])
            assert project.annotators.rename(name, "ann")["name"] == "ann"
            project.clips.delete(name)
            assert state(plain) == (["dog barking", "siren", "music"], [("a", "a")])
