import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests.servers import wait_until
from tests.service import in_process
from tests.support import missing

PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or missing("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def listening(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def site(request, tmp_path):
    """An empty service. Parametrise it indirectly with the queues that should have workers."""
    with in_process(getattr(request, "param", ["votes"]), data_dir=tmp_path / "data") as api:
        yield api


@contextmanager
def visiting(browser, address):
    """A visitor's tab. Whatever is left in its `errors`, from the console or a script, fails the test."""
    with browser.new_context(base_url=address) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
        assert page.errors == []


@pytest.fixture
def address(site):
    with listening(site.http.app) as address:
        yield address


@pytest.fixture
def page(browser, address):
    with visiting(browser, address) as page:
        yield page


@pytest.fixture
def other_page(browser, address):
    """Someone else's tab on `site`."""
    with visiting(browser, address) as page:
        yield page
