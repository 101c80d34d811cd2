"""Time "more like this" over HTTP, beside a bare matrix product. The stored embeddings are simulated."""

import statistics
import time

import numpy as np
from sqlalchemy import select

from benchmarks.service_data import options, service
from earwitness.backend import Backend
from earwitness.db.bulk import insert_rows
from earwitness.db.tables import Clip, Embedding, Project
from earwitness.segments import Span, name_of
from earwitness.settings import Settings
from earwitness.spans import key_of
from tests.sounds import sound

DIMENSION = 768  # as PaSST has. They stand in whisper's place, whose weights need no download by hand
SECONDS, EACH = 0.01, 10_000  # short segments, so that little audio makes many
FIRST = f"0.wav#t=0,{SECONDS}"


def fill(running, project, count: int) -> np.ndarray:
    """Return the embeddings. A first search shows where the worker keeps them."""
    backend = Backend(Settings.model_construct(**running.settings))
    project.upload({"first.wav": sound()})
    project.post("/similar", {"clip": "first.wav", "backbone": "whisper"}, params={"wait": 280})
    with backend.read() as session:
        first = session.scalars(select(Embedding)).one()
    print(f"the worker has {own_memory(running)} with the backbone alone", flush=True)
    project.delete("/clips/first.wav")
    matrix = np.random.default_rng(0).random((count, DIMENSION), np.float32)
    spans = [Span(place * SECONDS, (place + 1) * SECONDS) for place in range(EACH)]
    endings = [name_of("", *span) for span in spans]
    for number, vectors in enumerate(np.split(matrix, count // EACH)):
        project.upload({(name := f"{number}.wav"): sound(seconds=SECONDS * EACH, seed=number + 1)})
        with backend.write() as session:  # straight into the tables, which is many times faster
            whole = session.scalars(select(Clip).where(Clip.name == name)).one()
            session.get_one(Project, whole.project_id).clip_count += EACH
            rows = [(whole.project_id, name + ending, name + ending, name, whole.id) for ending in endings]
            insert_rows(session, Clip, ("project_id", "name", "file_name", "whole_key", "whole_id"), rows)
            seek = key_of("", spans[0], whole.audio.get("seekable", False)).removeprefix(endings[0])
            pairs = zip(endings, vectors, strict=True)
            rows = [(whole.file_id, first.fingerprint + end + seek, 1, row.tobytes()) for end, row in pairs]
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


def compare(project, matrix: np.ndarray, rounds: int = 11) -> None:
    times = {"bare product": [], "over HTTP": []}
    for turn in range(rounds):  # in turn, so that a noisy spell falls on all alike
        calls = (
            lambda turn=turn: matrix @ matrix[turn],
            lambda turn=turn: search(project, f"0.wav#t={turn},{turn + SECONDS}"),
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
    print(f"first search of {matrix.shape}: {timed(lambda: search(project, FIRST)):.1f} s", flush=True)
    compare(project, matrix)
    print(f"the worker has {own_memory(running)}", flush=True)
    project.delete("/clips/", name=f"1.wav#t=0,{SECONDS}")
    print(f"after a change to the clips: {timed(lambda: search(project, FIRST)):.1f} s")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--segments", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with service(arguments.mode) as running:
        measure(running, project := running.api.project(), fill(running, project, arguments.segments))
