import uuid

import pytest

from earwitness.client import Client
from tests.client.loopback import listening
from tests.service import TAGS


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, key="") as client:
        yield client


@pytest.fixture
def project(client):
    return client.create_project(uuid.uuid4().hex, TAGS)
