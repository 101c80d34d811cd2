"""32 clients read and write during training, beside bare FastAPI routes on the same database.

Each client alternates between storing one new answer and reading a page of 20.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from itertools import count
from urllib.parse import urlsplit

import psutil
from fastapi import FastAPI
from sqlalchemy import text

from benchmarks.service_data import options, service
from earwitness.db.engine import Database
from tests import servers
from tests.sounds import fill

CLIENTS = 32


def bare_app() -> FastAPI:
    """One statement a request, with the service's own connection settings, so that commits cost the same."""
    app, database = FastAPI(), Database(os.environ["EARWITNESS_DATABASE_URL"])
    with database.write() as session:
        session.execute(text("CREATE TABLE bare (clip TEXT, annotator TEXT, tags TEXT)"))

    @app.post("/annotations")
    def write(body: dict) -> dict:
        with database.write() as session:
            rows = [row | {"tags": "|".join(row["tags"])} for row in body["annotations"]]
            session.execute(text("INSERT INTO bare VALUES (:clip, :annotator, :tags)"), rows)
        return {"created": len(rows)}

    @app.get("/annotations")
    def read(limit: int) -> dict:
        with database.read() as session:
            rows = session.execute(text("SELECT * FROM bare LIMIT :limit"), {"limit": limit})
            return {"items": [dict(row) for row in rows.mappings()]}

    return app


async def client(number: int, port: int, prefix: str, until: float, log: list) -> None:
    """Speaks HTTP by hand, because a full client would take more of the two cores than the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for turn in count():
        if time.monotonic() > until:
            break
        answer = {"clip": f"clip {turn}", "annotator": f"client {number}", "tags": ["siren"]}
        body = "" if turn % 2 else json.dumps({"annotations": [answer]})
        line = f"POST {prefix}/annotations" if body else f"GET {prefix}/annotations?limit=20"
        headers = f"Host: localhost:{port}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        started = time.perf_counter()
        writer.write(f"{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        log.append((bool(body), int(head.split()[1]), time.perf_counter() - started))
    writer.close()


def load(name: str, port: int, prefix: str, seconds: float, pid: int) -> tuple[float, int]:
    log, memory = [], []

    async def watch() -> None:
        for _ in range(5):
            await asyncio.sleep(seconds / 5)
            memory.append(psutil.Process(pid).memory_info().rss // 2**20)

    async def run() -> None:
        until = time.monotonic() + seconds
        await asyncio.gather(
            watch(), *(client(number, port, prefix, until, log) for number in range(CLIENTS))
        )

    asyncio.run(run())
    p99 = statistics.quantiles([taken for *_, taken in log], n=100)[-1]
    statuses = dict(Counter(status for _, status, _ in log))
    print(f"{name}: {len(log) / seconds:.0f} requests/s, p99 {1000 * p99:.0f} ms, {statuses}, MB {memory}")
    return len(log) / seconds, sum(wrote and status == 200 for wrote, status, _ in log)


@contextmanager
def training(api):
    project, done = api.project(), threading.Event()
    fill(project, clips=200)

    def repeat() -> None:
        while not done.is_set():
            job = project.post("/models", {"backbone": "mel-cnn", "epochs": 1_000}, 202)
            while not done.is_set() and api.get(f"/v1/jobs/{job['id']}", wait=1)["ended_at"] is None:
                pass

    thread = threading.Thread(target=repeat)
    thread.start()
    servers.wait_until(
        lambda: any(job["progress"]["done"] for job in api.all("/v1/jobs", status="running")), 120
    )
    try:
        yield
    finally:
        done.set()
        thread.join()


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    arguments = parser.parse_args()
    with service(arguments.mode) as running, training(running.api):
        project, port = running.api.project(), servers.free_port()
        ours, written = load(
            "Earwitness", urlsplit(running.url).port, project.prefix, arguments.seconds, running.server.pid
        )
        print(f"{written} answers acknowledged, {len(project.all('/annotations', limit=10_000))} stored")
        assert project.get()["counts"]["annotations"] == written

        url = running.settings.get("database_url", f"sqlite:///{running.settings['data_dir']}/earwitness.db")
        command = [sys.executable, "-m", "uvicorn", "--factory", "benchmarks.service_load:bare_app"]
        command += ["--port", str(port), "--log-level", "warning"]
        with subprocess.Popen(command, env=servers.environment(database_url=url)) as bare:
            try:
                servers.wait_until(lambda: servers.listens(port))
                theirs, _ = load("Bare FastAPI", port, "", min(arguments.seconds, 30), bare.pid)
            finally:
                bare.terminate()
    print(f"{ours / theirs:.2f} of the bare rate")


if __name__ == "__main__":
    main()
