"""What one caller's worst requests cost the API, and how long another project's caller waits meanwhile."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import httpx2
import orjson
import psutil

from benchmarks.consensus_simulation import Crowd, Shape
from benchmarks.service_data import options, project_with, service
from tests.sounds import sound

PATIENCE = 20  # seconds, after which a call counts as starved
AT_THE_LIMITS = {"method": "mace", "restarts": 1000, "iterations": 1000}


def timed(call) -> str:
    started = time.perf_counter()
    with suppress(httpx2.TimeoutException):
        if call():
            return f"{time.perf_counter() - started:.2f} s"
    return f"not within {PATIENCE} s"


def watched(running, title: str, work) -> None:
    """Read another project over and over while `work` runs."""
    other, process = running.api.project(), psutil.Process(running.server.pid)
    cpu, memory, worst = sum(process.cpu_times()[:2]), [process.memory_info().rss], 0.0

    def sample() -> None:
        while not outcome.done():
            memory.append(process.memory_info().rss)
            time.sleep(0.005)

    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(work)
        pool.submit(sample)
        while not outcome.done():
            started = time.perf_counter()
            other.http.get(other.prefix)
            worst = max(worst, time.perf_counter() - started)
            time.sleep(0.1)
    cpu, grown = sum(process.cpu_times()[:2]) - cpu, (max(memory) - memory[0]) / 1e6
    print(
        f"{title}: {outcome.result()}; CPU {cpu:.2f} s, +{grown:.0f} MB, the other's worst read {worst:.2f} s"
    )


def answers(count: int, field: str = "tags") -> bytes:
    rows = [{"clip": f"c{row // 5}", "annotator": f"p{row % 997}", field: ["siren"]} for row in range(count)]
    return orjson.dumps({"annotations": rows})


def bodies(mode: str) -> None:
    cases = {
        "100,000 answers": answers(100_000),
        "100,000 answers with a misspelt field": answers(100_000, "tag"),
        "1,000,000 empty objects": orjson.dumps({"annotations": [{}] * 1_000_000}),
        "300,000 unknown fields": orjson.dumps(dict.fromkeys(map(str, range(300_000)), 0)),
        "1,000,000 answers": answers(1_000_000),
    }
    for title, body in cases.items():
        with service(mode, queues="votes") as running:
            project, as_json = running.api.project(), {"content-type": "application/json"}
            post = partial(project.http.post, f"{project.prefix}/annotations", content=body, headers=as_json)
            watched(running, title, lambda post=post: post().status_code)


def unread(stack: ExitStack, running, path: str, count: int) -> None:
    for _ in range(count):
        line = stack.enter_context(socket.socket())
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        line.connect(("127.0.0.1", port := httpx2.URL(running.url).port))
        line.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost:{port}\r\n\r\n".encode())


def downloads(mode: str) -> None:
    with service(mode, queues="votes") as running, ExitStack() as stack:
        project = project_with(running.api, Crowd(Shape(clips=10_000, annotators=200)).votes())
        other = running.api.project()
        project.upload({f"{seed}.wav": sound(seconds=120, seed=seed) for seed in range(4)})
        other.upload({"gone.wav": sound(seed=9)})
        key = other.get("/clips/gone.wav")["audio"]["sha256"]

        def deleted() -> bool:
            other.delete("/clips/gone.wav")
            for _ in range(10 * PATIENCE):
                if not list(running.settings["data_dir"].glob(f"objects/*/{key}")):
                    return True
                time.sleep(0.1)
            return False

        unread(stack, running, f"{project.prefix}/archive", 1)
        time.sleep(2)
        print("Beside an unread archive, another project's file is deleted:", timed(deleted))

        def exports() -> str:
            unread(stack, running, f"{project.prefix}/exports/crowd-kit", 40)
            time.sleep(10)
            export = partial(other.http.get, f"{other.prefix}/exports/clips", timeout=PATIENCE)
            return f"the other's export takes {timed(lambda: export().is_success)}"

        watched(running, "40 unread exports", exports)


def jobs(mode: str) -> None:
    with service(mode, queues="votes") as running:
        busy = project_with(running.api, Crowd(Shape(clips=4_000, annotators=200)).votes())
        other = running.api.project()
        other.annotate(("a", "x", []))
        other.run("/consensus", {"method": "mace"})
        long_runs = [busy.post("/consensus", AT_THE_LIMITS, 202) for _ in range(2)]
        for job in long_runs:
            running.job_reaches(job, status="running")

        def ends(path: str, **request) -> bool:
            job = other.post(path, expect=202, **request)
            return other.get(f"/v1/jobs/{job['id']}", wait=PATIENCE)["status"] == "succeeded"

        file = {"file": ("votes.csv", "clip,annotator,tags\nb,x,siren")}
        print("Beside two MACE runs at the limits, an import:", timed(lambda: ends("/imports", files=file)))
        print("And a consensus:", timed(lambda: ends("/consensus")))
        with ExitStack() as stack:
            unread(stack, running, f"/v1/jobs/{long_runs[0]['id']}?wait=3600", 800)
            time.sleep(5)
            watched(running, "800 waiting requests", lambda: time.sleep(5) or "for 5 s")
            busy.post(f"/v1/jobs/{long_runs[0]['id']}/cancel")
            time.sleep(10)  # for their answers


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bodies, downloads, jobs)}
    parser = options(__doc__)
    parser.add_argument("--only", choices=parts)
    chosen = parser.parse_args()
    for name in [chosen.only] if chosen.only else parts:
        parts[name](chosen.mode)
