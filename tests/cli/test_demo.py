import re
import socket
import subprocess

from tests.cli.test_mistakes import PROGRAM
from tests.servers import environment, listens


def test_the_demo_does_the_whole_job_and_leaves_nothing(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    elsewhere = f"sqlite:///{tmp_path}/production.db"
    env = environment(passt_weights=tmp_path / "absent.pt", database_url=elsewhere) | {"TMPDIR": str(scratch)}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [PROGRAM, "demo", "--clips", "40", "--exit", "--port", str(port)]
        ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=280)
    assert ended.returncode == 0, ended.stderr

    ranking = re.findall(r"^simulated-(\S+)", ended.stdout, re.MULTILINE)
    assert set(ranking[-2:]) == {"careless", "always-no"}
    assert "the demo uses mel-cnn" in ended.stdout
    assert re.search(r"^new\.wav .*: birdsong, owl$", ended.stdout, re.MULTILINE), ended.stdout
    used = int(re.search(r"http://127\.0\.0\.1:(\d+)/projects/demo\n$", ended.stdout)[1])
    assert used != port and not listens(used)
    assert not list(scratch.glob("earwitness-*")) and not (tmp_path / "production.db").exists()
