import re
import socket
import subprocess
from contextlib import nullcontext

from earwitness.cli.demo import service
from earwitness.client import Client
from tests.cli.test_mistakes import PROGRAM
from tests.client.loopback import listening
from tests.servers import environment, listens


def test_the_demo_does_the_whole_job(run, tmp_path, monkeypatch):
    """On a service in this process, because workers of its own would each import torch again."""
    with listening(tmp_path / "data", passt_weights=tmp_path / "absent.pt") as server:
        monkeypatch.setattr(service, "running", lambda *_: nullcontext(server))
        with Client(server.url) as client:
            client.create_project("demo")
        printed = run("demo --clips 40 --exit")
    assert set(re.findall(r"^simulated-(\S+)", printed, re.MULTILINE)[-2:]) == {"careless", "always-no"}
    assert "the demo uses mel-cnn" in printed
    assert re.search(r"^new\.wav .*: birdsong, owl$", printed, re.MULTILINE), printed
    assert f"{server.url}/answer#ewl_" in printed
    assert printed.endswith(f"{server.url}/projects/demo-2\n")


def test_the_demos_service_takes_a_free_port_and_leaves_nothing(tmp_path):
    env = environment(
        database_url=f"sqlite:///{tmp_path}/production.db", passt_weights=tmp_path / "absent.pt"
    )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [PROGRAM, "demo", "--clips", "40", "--port", str(port)]
        with subprocess.Popen(command, env=env | {"TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE) as demo:
            try:
                used = int(next(line for line in demo.stdout if b"http" in line).rpartition(b":")[2])
                assert used != port and listens(used)
                assert list(tmp_path.glob("earwitness-demo-*/data/*.db"))
            finally:
                demo.terminate()
                demo.communicate()
    assert not listens(used)
    assert not [*tmp_path.glob("earwitness-*"), *tmp_path.glob("production.db")]


def test_a_demo_that_fails_keeps_its_log(tmp_path):
    (tmp_path / "taken").write_text("a file where the data should go")
    command = [PROGRAM, "demo", "--port", "0", "--data-dir", tmp_path / "taken"]
    ended = subprocess.run(
        command, env=environment() | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True
    )
    (log,) = tmp_path.glob("*.log")
    assert ended.returncode == 6 and str(log) in ended.stderr
    assert "cannot be used" in log.read_text()
