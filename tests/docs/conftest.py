import os
import shutil
import subprocess

import pytest

from tests.client.loopback import listening, write_campaign
from tests.servers import EARWITNESS, environment
from tests.sounds import sound
from tests.support import missing


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A new service, which is where `Client()` and the commands look for it."""
    with listening(tmp_path / "data") as server:
        monkeypatch.setenv("EARWITNESS_URL", server.url)
        monkeypatch.delenv("EARWITNESS_KEY", raising=False)
        yield server


@pytest.fixture
def truth(tmp_path, monkeypatch):
    """The current folder holds the files that the examples name. Returns the clips' true tags."""
    monkeypatch.chdir(tmp_path)
    truth = write_campaign(tmp_path, clips=24)
    shutil.make_archive("audio", "zip", base_dir="audio")
    (tmp_path / "new.wav").write_bytes(sound(["siren"]))
    return truth


@pytest.fixture
def shell(server):
    """Run a script in the current folder. Stop at its first failure, and return what it printed."""

    def run(script):
        if "curl" in script and not shutil.which("curl"):
            missing("curl is not installed")
        path = f"{EARWITNESS.parent}{os.pathsep}{os.environ['PATH']}"
        variables = environment(url=server.url) | {"PATH": path, "no_proxy": "127.0.0.1"}
        command = ["bash", "-eo", "pipefail", "-c", script]
        ended = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    return run
