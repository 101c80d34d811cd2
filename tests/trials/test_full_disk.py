import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests import servers
from tests.service import in_process
from tests.sounds import simulate, sound
from tests.support import missing


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory() as folder:
        if (
            os.geteuid() != 0
            or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]).returncode
        ):
            missing("making a small disk takes root, on Linux")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_full_disk_gives_a_clear_error_and_loses_nothing(database, disk, request):
    settings = {"data_dir": disk / "data"}
    if database == "postgresql":
        server = servers.running(servers.Postgres)
        settings["database_url"] = server.__enter__().new_database(disk / "tables")
        request.addfinalizer(lambda: server.__exit__(None, None, None))
    with in_process(["votes"], **settings) as api:
        project, answers = api.project(), simulate(4_000)[1]
        project.annotate(*answers[:10])
        project.upload({"kept.wav": sound()})
        before = project.get()

        with suppress(OSError), (disk / "filler").open("wb") as filler:
            filler.write(bytes(32 * 2**20))
        assert "disk is full" in project.annotate(*answers, expect=503)["detail"]
        assert "disk is full" in project.upload({"lost.wav": sound(seed=1)}, 503)["detail"]
        assert project.get() == before and len(project.all("/annotations")) == 10
        assert project.get("/audio/kept.wav").content == sound()

        (disk / "filler").unlink()
        assert project.annotate(*answers)["created"] == len(answers) - 10
        assert project.upload({"lost.wav": sound(seed=1)})[0]["status"] == "created"
        project.run("/consensus", {"method": "majority"})
