import json
import shlex

import pytest
from typer.testing import CliRunner

from earwitness.cli import app
from tests.client.conftest import server  # noqa: F401
from tests.client.loopback import write_campaign


@pytest.fixture
def run(request, tmp_path, monkeypatch):
    """Run a command line in a folder that holds a simulated campaign, and check its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EARWITNESS_KEY", raising=False)
    if "server" in request.fixturenames:
        monkeypatch.setenv("EARWITNESS_URL", request.getfixturevalue("server").url)

    def run(line, code=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in line else result.output

    run.truth = write_campaign(tmp_path)
    return run
