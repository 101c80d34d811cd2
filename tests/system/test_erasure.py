"""After a clean stop, one file has all the data, and no byte anywhere names who was deleted."""

import io
import shutil
import sqlite3
from contextlib import closing

import httpx2
import pytest
import xlsxwriter

from earwitness.backend import DATABASE_FILE
from tests import servers
from tests.api.test_imports import refusal, send
from tests.service import Api, in_process

GONE, EARLIER, STAYS, ELSEWHERE = (f"{who}@example.org" for who in ("josé.gone", "earlier", "stays", "other"))


def table(*rows):
    return "\n".join(["clip,annotator,tags", *map(",".join, rows)]).encode()


def quote_in_every_way(project, name):
    """As a conflict, an error, a remark, a column, an option and a sheet's name."""
    send(project, table(("a", name, "siren"), ("a", STAYS, "siren")))
    assert name in refusal(project, table(("a", name, "music")))[1]
    assert name in str(send(project, table(("a", name, "music")), on_conflict="replace"))
    assert name in str(send(project, table(("b", name, "music"), ("b", name.upper(), "music")), dry_run=True))
    assert name in str(send(project, f"clip,{name},{STAYS}\nc,siren,music\nd,music,music".encode()))
    send(project, b"clip,tags\ne,siren", annotator=name)
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for sheet in (name, STAYS):
            book.add_worksheet(sheet).write_column("A1", ["clip", "f"])
    assert name in refusal(project, file.getvalue(), sheet_per_annotator=True)[1]


def leave_copies_in_free_space(path, name):
    """As a build of SQLite without `secure_delete` does."""
    with closing(sqlite3.connect(path, 60, isolation_level=None)) as database:
        database.executescript(
            f"PRAGMA secure_delete=OFF; CREATE TABLE old AS SELECT '{name * 20_000}'; DROP TABLE old"
        )


def test_a_clean_stop_leaves_one_whole_file_and_no_trace_of_deleted_annotators(tmp_path):
    data, log = tmp_path / "data", tmp_path / "log"
    with (
        log.open("w") as stream,
        servers.earwitness("serve", "--port", 0, data_dir=data, log_level="debug", log=stream) as process,
        httpx2.Client(base_url=process.banner.split()[-1], timeout=300) as http,
    ):
        project, other = Api(http).project(), Api(http).project()
        quote_in_every_way(project, EARLIER)
        project.patch(f"/annotators/{EARLIER}", {"name": GONE})
        send(project, b"clip,tags\ng,siren", annotator=GONE)
        project.run("/consensus", {"method": "majority", "exclude": [GONE]})
        project.get(f"/annotators/{GONE}x", 404)
        send(other, table(("a", ELSEWHERE, "siren")))
        other.delete()
        project.delete(f"/annotators/{GONE}")
        send(project, table(("h", GONE, "siren"), ("h", STAYS, "siren")))  # next week's export
        answers = project.all("/annotations")

    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        for name in ("gone", "earlier", "other"):
            assert f"{name}@example".encode() not in path.read_bytes(), (name, path)
            assert f"{name}%40example".encode() not in path.read_bytes(), (name, path)
    assert "Request answered" in log.read_text() and STAYS.encode() in (data / DATABASE_FILE).read_bytes()

    (copy := tmp_path / "copy").mkdir()
    shutil.copy(data / DATABASE_FILE, copy)
    with in_process([], data_dir=copy) as api:
        assert Api(api.http, project.prefix).all("/annotations") == answers != []


@pytest.mark.parametrize("deleted", [f"/annotators/{GONE}", ""], ids=["annotator", "project"])
def test_the_file_is_rebuilt_after_a_deletion_and_only_then(tmp_path, deleted):
    path = tmp_path / DATABASE_FILE
    with in_process([], data_dir=tmp_path) as api:
        project = api.project()
        project.annotate(("a", GONE, []))
        api.backend.database.close()
        leave_copies_in_free_space(path, GONE)
        api.backend.database.close()
        assert path.read_bytes().count(GONE.encode()) > 10_000
        project.delete(deleted)
        api.backend.database.close()
        assert GONE.encode() not in path.read_bytes()
