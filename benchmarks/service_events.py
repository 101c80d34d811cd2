"""Take 1,000 hours and half a million simulated marks through the service, and a tenth of them."""

import io
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.service_data import options, service

TAGS, PEOPLE, LISTENERS, EVENTS_AN_HOUR = [f"tag {number}" for number in range(10)], 50, 3, 180


def marks(hours: int, stretch: float) -> bytes:
    """Each recording has an hour's events, spread over `stretch` hours."""
    rng, count = np.random.default_rng(0), hours * EVENTS_AN_HOUR
    clip, start = np.repeat(np.arange(hours), EVENTS_AN_HOUR), rng.uniform(1, 3590 * stretch, count)
    length, tag = rng.uniform(0.5, 3, count), rng.integers(len(TAGS), size=count)
    listeners = rng.random((hours, PEOPLE)).argsort(1)[:, :LISTENERS]
    hit_rate, lag = rng.uniform(0.65, 0.99, PEOPLE), rng.normal(0, 0.1, PEOPLE)
    event, slot = np.nonzero(rng.random((count, LISTENERS)) < hit_rate[listeners[clip]])
    who, invented = listeners[clip[event], slot], rng.random(len(event)) < 0.13
    first = np.append(start[event] + lag[who], rng.uniform(1, 3590 * stretch, invented.sum()))
    event, who = np.append(event, event[invented]), np.append(who, who[invented])
    first, last = (edge + rng.normal(0, 0.05, len(event)) for edge in (first, first + length[event]))
    table = pl.DataFrame({"clip": clip[event], "annotator": who, "start": first, "end": last})
    table = table.with_columns(pl.format("night-{}.wav", "clip"), tag=pl.Series(TAGS)[tag[event]])
    table.write_csv(file := io.BytesIO(), float_precision=3)
    return file.getvalue()


def peak(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def measure(deployment, hours: int, stretch: float = 1, cut: int = 0) -> None:
    project, data = deployment.api.project(TAGS), marks(hours, stretch)
    if cut:
        starts = range(0, round(3600 * stretch), cut)
        names = "".join(f'"night-{n}.wav#t={at},{at + cut}",{n}\n' for n in range(hours) for at in starts)
        project.run("/imports", files={"file": ("clips.csv", f"clip,group\n{names}")}, data={"kind": "clips"})
    steps = {
        "import": lambda: project.run(
            "/imports", files={"file": ("marks.csv", data)}, data={"heard": "listed"}
        ),
        "consensus": lambda: project.run("/consensus", {}),
        "export": lambda: project.get("/exports/events"),
        "a page": lambda: project.http.get(f"{project.prefix}/events").raise_for_status(),
        "review": lambda: project.http.get(f"{project.prefix}/event-review?limit=50").raise_for_status(),
        "lanes": lambda: project.http.get(f"{project.prefix}/lanes?clip=night-0.wav").raise_for_status(),
    }
    seconds = {}
    for name, step in steps.items():
        started = time.perf_counter()
        step()
        seconds[name] = time.perf_counter() - started
    times = ", ".join(f"{name} {taken:.2f} s" for name, taken in seconds.items())
    memory = f"worker {peak(deployment.worker('votes').pid):.2f} GB, API {peak(deployment.server.pid):.2f} GB"
    memory += f"; in segments of {cut} s" * bool(cut)
    lines = data.count(b"\n") - 1
    print(
        f"{hours * stretch:,} hours, {lines:,} marks: {times}; in all {sum(seconds.values()):.1f} s; {memory}"
    )


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--cut", type=int, default=0, help="the length of segments, in seconds")
    chosen = parser.parse_args()
    with service(chosen.mode) as running:
        for size in ((2, 1), (100, 1), (100, 10), (1_000, 1)):  # the first warms up
            measure(running, *size, chosen.cut)
