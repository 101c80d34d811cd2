"""Time "more like this" over HTTP, beside a bare matrix product. The stored embeddings are simulated."""

import statistics
import time

import numpy as np
from sqlalchemy import select

from benchmarks.service_data import options, service
from earwitness.backend import Backend
from earwitness.db.bulk import chunks, insert_rows
from earwitness.db.tables import Clip, Embedding
from earwitness.services.audio import resolved
from earwitness.services.projects import projects
from earwitness.settings import Settings
from tests.sounds import sound

SECONDS, EACH = 0.01, 10_000  # short segments, so that little audio makes many


def fill(running, project, count: int) -> np.ndarray:
    """Return the embeddings. A first search shows where the worker keeps them."""
    backend = Backend(Settings.model_construct(**running.settings))
    project.upload({"first.wav": sound()})
    project.post("/similar", {"clip": "first.wav", "backbone": "whisper"}, params={"wait": 280})
    with backend.read() as session:
        first = session.scalars(select(Embedding)).one()
    print(f"the worker has {own_memory(running)} with the backbone alone", flush=True)
    project.delete("/clips/first.wav")
    for number in range(count // EACH):
        project.upload({f"{number}.wav": sound(seconds=SECONDS * EACH, seed=number + 1)})
        project.post("/segments", {"seconds": SECONDS, "clips": [f"{number}.wav"]})
    matrix = np.random.default_rng(0).standard_normal((count, len(first.values) // 4), np.float32)
    with backend.read() as session:
        query = resolved.query(projects.get(session, project.get()["name"])).where(Clip.whole_id.is_not(None))
        keys = [resolved.of(row).key for row in session.execute(query.order_by(Clip.id))]
    for part in chunks(zip(keys, matrix, strict=True), 10_000):
        rows = [(key[:64], first.fingerprint + key[64:], 1, values.tobytes()) for key, values in part]
        with backend.write() as session:
            insert_rows(session, Embedding, ("file_id", "fingerprint", "windows", "values"), rows)
    return matrix


def own_memory(running) -> str:
    """Of the worker that searches, without the pages of files, which the system takes back at need."""
    memory = running.worker("predict").memory_info()
    return f"{(memory.rss - memory.shared) / 2**20:.0f} MB"


def timed(call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def compare(project, matrix: np.ndarray, rounds: int = 15) -> None:
    times = {"bare product": [], "by a segment": [], "by a new 1 s event": []}
    for turn in range(rounds):  # in turn, so that a noisy spell falls on all alike
        calls = (
            lambda turn=turn: matrix @ matrix[turn],
            lambda turn=turn: search(project, f"0.wav#t={turn},{turn + SECONDS}"),
            lambda: search(project, f"0.wav#t={(start := time.time() % 90)},{start + 1}"),
        )
        for taken, call in zip(times.values(), calls, strict=True):
            time.sleep(0.2)  # lets the last one's threads stop spinning
            taken.append(timed(call))
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    for name, seconds in medians.items():
        print(f"{name}: {seconds * 1000:.0f} ms, {seconds / medians['bare product']:.2f} times", flush=True)


def search(project, clip: str) -> None:
    body = {"clip": clip, "backbone": "whisper"}
    reply = project.http.post(f"{project.prefix}/similar?wait=3600", json=body, timeout=3600)
    assert len(reply.json()["items"]) == 20, reply.text


def measure(running, project, matrix: np.ndarray) -> None:
    print(
        f"first search of {matrix.shape}: {timed(lambda: search(project, '0.wav#t=0,1')):.1f} s", flush=True
    )
    compare(project, matrix)
    print(f"the worker has {own_memory(running)}", flush=True)
    project.upload({"new.wav": sound()})
    print(f"after an upload: {timed(lambda: search(project, '0.wav#t=0,1')):.1f} s")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--segments", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with service(arguments.mode) as running:
        measure(running, project := running.api.project(), fill(running, project, arguments.segments))
