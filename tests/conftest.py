import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
# Hypothesis also draws the constants of whatever modules are loaded, which varies from run to run.
providers._get_local_constants = lambda: providers._local_constants

# The fixtures import what they need, because the tests of `tagging` also run where there is no web stack.


@pytest.fixture(scope="session")
def postgres():
    from tests import servers

    with servers.running(servers.Postgres) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_settings(request, tmp_path_factory):
    """A function that gives the settings of an empty installation, on each database in turn."""
    server = request.getfixturevalue("postgres") if request.param == "postgresql" else None
    return lambda: (
        {"data_dir": tmp_path_factory.mktemp("data")}
        | ({"database_url": server.new_database()} if server else {})
    )


@pytest.fixture(scope="session")
def api(new_settings):
    from tests.service import in_process

    with in_process(**new_settings()) as service:
        yield service


@pytest.fixture
def project(api):
    return api.project()


@pytest.fixture(scope="session")
def whisper():
    from earwitness.errors import Unavailable
    from earwitness_worker.tagging.backbones import load_backbone
    from earwitness_worker.tagging.runtime import Runtime
    from tests.support import missing

    try:
        return load_backbone("whisper", Runtime("cpu"))
    except Unavailable as error:
        missing(str(error))
