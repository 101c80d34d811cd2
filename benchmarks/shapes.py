"""Time every call, page and command on a small campaign and on one a hundred times larger, in odd shapes.

The service runs in this process. Times are CPU times, with PostgreSQL's, and memory is the rise in this
process's peak; both need Linux. The worst comes first: the ratio of the times over what the job allows.
"""

import argparse
import gc
import io
import logging
import re
import tempfile
import threading
import time
import zipfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import psutil
import uvicorn
from sqlalchemy import insert
from typer.testing import CliRunner

from benchmarks.consensus_simulation import Crowd, Shape
from benchmarks.service_data import project_with
from earwitness import cli
from earwitness.choices import Export
from earwitness.db.tables import Job
from earwitness.services.jobs import jobs
from earwitness.services.projects import projects
from tests import servers
from tests.service import in_process
from tests.sounds import sound

GROWTH = 100


@dataclass(frozen=True)
class Campaign:
    votes: Shape
    recordings: int = 10
    history: int = 0  # earlier rounds of a run, a plan, a model, its predictions and 100 other jobs
    neighbours: int = 0  # other projects, two of which have 500 answers for each


SMALL = Shape(clips=200, annotators=20)
SHAPES = {
    "tags": lambda n: Campaign(Shape(40 * n, 20 * n, tags=500, prevalence=(0.05, 0.005), false_alarm=0.005)),
    "three": lambda n: Campaign(Shape(333 * n, annotators=3, per_clip=3, careless=0)),
    "once": lambda n: Campaign(Shape(40 * n, annotators=200 * n)),
    "folders": lambda n: Campaign(Shape(50 * n, annotators=20, per_clip=3), recordings=50 * n),
    "history": lambda n: Campaign(SMALL, history=n),
    "neighbours": lambda n: Campaign(SMALL, neighbours=n),
}
# In these, `*` marks a call whose job grows with the campaign. Lists are read 20 items at a time.
READS = """
/healthz /readyz /metrics /v1/projects /v1/jobs /v1/jobs?project={name} /v1/jobs?status=failed /v1/jobs/{job}
P P/tags P/tags/{tag} P/clips P/clips/{clip} P/audio/{clip} *P/embeddings *P/matches P/health
P/annotations P/annotations?clip={clip} P/annotations?annotator={annotator} P/gold P/gold/{clip} P/rulings
P/consensus P/consensus/{consensus} P/consensus/{consensus}/differences?other={other} P/review
*P/consensus/{consensus}/differences?other={consensus} P/labels P/labels/{clip} P/annotators
P/annotators/{annotator} P/plans P/plans/{plan} P/plans/{plan}/assignments P/plans/{plan}/export
P/models P/models/{model} P/models/{model}/annotators P/models/{model}/clips P/models/{model}/annotations
*P/models/{model}/file P/experiments P/experiments/{experiment} P/experiments/{experiment}?format=svg
P/predictions P/predictions?job={job} P/predictions?model={model} P/predictions/{prediction}
P/predictions/{prediction}/events *P/exports/annotations?format=parquet *P/exports/labels?format=jsonl
/ W W/annotators W/annotators?search=12 W/annotators?view=hit_rate W/annotator?name={annotator} W/review
W/models W/models/{model} W/experiments/{experiment} W/tag W/import W/sound?clip={clip}
W/spectrogram?clip={clip}
""".split()  # noqa: SIM905
READS += [f"*P/exports/{what}" for what in get_args(Export)]
LONG_LISTS = ("clips", "annotations", "labels", "annotators", "review", "predictions", "models")
READS += [f"*P/{path}?limit=10000" for path in (*LONG_LISTS, "models/{model}/annotators")]
COMMANDS = (
    *("projects", "jobs", "*status {name}", "*annotators {name}", "labels {name}", "review {name}"),
    *("explain {name} {clip}", "models {name}", "models {name} {model}"),
)
CHANGES = (
    ("POST /v1/projects", {"name": "new", "tags": []}),
    ("POST P/annotations", {"annotations": [{"clip": "clip-1.wav", "annotator": "new", "tags": []}]}),
    ("POST P/gold", {"labels": [{"clip": "clip-1.wav", "tags": []}]}),
    ("POST P/rulings", {"clip": "clip-3.wav", "tags": []}),
    ("DELETE P/rulings?clip=clip-3.wav", None),
    ("DELETE P/gold/clip-1.wav", None),
    ("DELETE P/annotations?clip=clip-1.wav&annotator=new", None),
    ("POST P/tags", {"tags": ["new"]}),
    ("PATCH P/tags/new", {"name": "newer"}),
    ("DELETE P/tags/newer", None),
    ("PATCH P", {"pinned_model": None}),
    ("PATCH P/clips/clip-2.wav", {"name": "renamed.wav"}),
    ("PATCH P/annotators/{annotator}", {"name": "renamed"}),
    *((f"PATCH P/{path}", {"name": "a"}) for path in ("consensus/{consensus}", "models/{model}")),
    ("PATCH P/experiments/{experiment}", {"name": "a"}),
    ("POST /v1/jobs/{job}/cancel", None),
    *(
        (f"DELETE {path}", None)
        for path in ("/v1/jobs/{job}", "P/predictions/{prediction}", "P/clips/{clip}")
    ),
    *((f"DELETE P/{path}", None) for path in ("annotators/new", "plans/{plan}")),
    *((f"*DELETE P/{path}", None) for path in ("annotators/renamed", "consensus/{other}", "models/{model}")),
    *((f"*DELETE P{path}", None) for path in ("/experiments/{experiment}", "/embeddings", "")),
)
TRAINING = {"backbone": "embeddings", "epochs": 1}


class Timer:
    """Makes calls on one project. `names` fills in their addresses, and learns ids from jobs' results."""

    def __init__(self, api, name, postgres=None):
        self.api, self.postgres, self.results = api, postgres, {}
        self.names = {"name": name, "clip": "clip-0.wav", "annotator": "person 1", "tag": "tag 0"}

    def call(self, label, body=None, **options):
        return self.measure(label, partial(self.send, label.lstrip("*"), body, **options))

    def send(self, call, body=None, **options):
        method, path, *_ = call.split()
        path = re.sub("^P", "/v1/projects/{name}", re.sub("^W", "/projects/{name}", path))
        if method == "GET" and "limit=" not in path:
            path += "&limit=20" if "?" in path else "?limit=20"
        reply = self.api.http.request(method, path.format(**self.names), json=body, **options)
        assert reply.is_success, (call, reply.text)
        if reply.status_code == 202:
            job = self.api.wait(reply.json())
            assert job["status"] == "succeeded", job
            self.names |= {"job": job["id"], **job["result"]}
        return reply.content

    def command(self, words, url):
        result = CliRunner().invoke(cli.app, [*words.format(**self.names).split(), "--url", url])
        assert result.exit_code == 0, result.output
        return result.stdout

    def measure(self, label, work):
        """Keep the quickest of a label's calls."""
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        memory, began = peak_bytes(), self.cpu()
        reply = work()
        found = (self.cpu() - began, peak_bytes() - memory, len(reply))
        self.results[label] = min(found, self.results.get(label, found))
        return reply

    def cpu(self):
        if self.postgres is None:
            return time.process_time()
        ended = self.postgres.cpu_times()
        children = Path(f"/proc/{self.postgres.pid}/task/{self.postgres.pid}/children").read_text().split()
        living = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in children)
        return time.process_time() + living / 1e9 + ended.children_user + ended.children_system


def peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def vectors_file(names):
    file = io.BytesIO()
    np.savez(file, names=names, vectors=np.random.default_rng(0).normal(size=(len(names), 8)))
    return {"file": ("vectors.npz", file.getvalue())}


def folder_of_audio(names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for seed, name in enumerate(names):
            archive.writestr(f"site-{seed % 7}/{name}", sound(seconds=0.05, seed=seed))
    return {"files": ("audio.zip", file.getvalue())}


def fill(timer, campaign):
    call, clips = timer.call, [f"clip-{number}.wav" for number in range(campaign.votes.clips)]
    votes = Crowd(campaign.votes).votes()
    address = timer.measure("*POST P/imports", lambda: project_with(timer.api, votes).prefix)
    timer.api.patch(address, {"name": timer.names["name"]})
    call("*POST P/clips", files=folder_of_audio(clips[: campaign.recordings]))
    call("*PATCH P/clips", {"clips": [{"name": name, "group": name} for name in clips]})
    call("*POST P/gold for many", {"labels": [{"clip": name, "tags": ["tag 0"]} for name in clips[::10]]})
    call("*POST P/embeddings", files=vectors_file(clips))
    for name in clips[5::40][:200]:
        timer.send("POST P/rulings", {"clip": name, "tags": []})
    call("*POST P/consensus majority", {"method": "majority"})
    timer.names["other"] = timer.names["consensus"]
    call("*POST P/models", TRAINING)
    call("*POST P/predictions/clips")
    return clips


def add_history(timer, rounds):
    for _ in range(rounds):
        timer.send("POST P/consensus", {"method": "any"})
        timer.send("POST P/plans", {"budget": 20})
        timer.send("POST P/models", TRAINING)
        timer.send("POST P/predictions/clips")
        with timer.api.backend.write() as session:
            ended = {"kind": "prediction", "queue": "predict", "status": jobs.CANCELLED, "settings": {}}
            ended |= {"project_id": projects.get(session, timer.names["name"]).id, "progress": {}}
            session.execute(insert(Job), [ended] * 100)


def add_neighbours(api, side, count):
    if count:
        fill(Timer(api, side), Campaign(Shape(100 * count, annotators=10 * count)))
    for _ in range(5 * count):
        api.project()


def exercise(timer, campaign, url, analyze):
    add_neighbours(timer.api, "before", campaign.neighbours)
    call, clips = timer.call, fill(timer, campaign)
    add_neighbours(timer.api, "after", campaign.neighbours)
    add_history(timer, campaign.history)
    if analyze:
        with timer.api.backend.write() as session:
            session.connection().exec_driver_sql("ANALYZE")
    call("*POST P/consensus")
    call("*POST P/plans", {"budget": 100})
    call("*POST P/experiments", {"backbones": ["embeddings"], "setups": ["crowd"], "epochs": 1})
    call("*POST P/predictions/files", files={"files": vectors_file(clips[::10])["file"]})
    call("POST P/predictions/clips for one", {"clips": clips[:1]})
    call("POST P/predictions", files=vectors_file(["new"]))
    timer.names["prediction"] = timer.api.get("/v1/projects/p/predictions", limit=1)["items"][0]["id"]
    for path in READS:
        for _ in range(1 if "*" in path else 3):
            call(f"*GET {path[1:]}" if "*" in path else f"GET {path}")
    for words in COMMANDS:
        timer.measure(
            re.sub(r"^\*?", r"\g<0>earwitness ", words), partial(timer.command, words.lstrip("*"), url)
        )
    call("*POST /v1/archives", files={"file": ("p.zip", call("*GET P/archive"))}, data={"name": "copy"})
    call("*POST P/imports again", files={"file": ("votes.csv", timer.send("GET P/exports/annotations"))})
    call("POST P/clips for one", files={"files": ("late/clip-20.wav", sound())})
    call("POST P/imports of one", files={"file": ("one.csv", "clip,annotator,tag 0\nclip-1.wav,late,1\n")})
    for label, body in CHANGES:
        call(label, body)


@contextmanager
def listening(app):
    port = servers.free_port()  # the commands need a real one
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_level="error", lifespan="off"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        servers.wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        thread.join()


def time_campaign(campaign, postgres, analyze):
    with tempfile.TemporaryDirectory() as folder:
        settings = {"database_url": postgres.new_database()} if postgres else {}
        with in_process(data_dir=Path(folder), **settings) as api, listening(api.http.app) as url:
            timer = Timer(api, "p", postgres and postgres.process)
            exercise(timer, campaign, url, analyze)
    return timer.results


@contextmanager
def unanalyzed_postgres():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        server = servers.Postgres(folder)
        Path(folder, "data/postgresql.auto.conf").write_text("autovacuum = off\n")
        server.start()
        stack.callback(server.stop)
        server.process = psutil.Process(int(Path(folder, "data/postmaster.pid").read_text().split()[0]))
        yield server


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--postgres", action="store_true", help="With no statistics, as after an import.")
    parser.add_argument("--analyze", action="store_true", help="Gather statistics once the data is in.")
    arguments, rows = parser.parse_args(), []
    logging.disable(logging.INFO)
    with ExitStack() as stack:
        postgres = stack.enter_context(unanalyzed_postgres()) if arguments.postgres else None
        run = partial(time_campaign, postgres=postgres, analyze=arguments.analyze)
        run(Campaign(SMALL))  # loads and compiles
        gc.freeze()  # or a collection over torch's modules would fall on some call or other
        for shape in arguments.shapes:
            small, large = run(SHAPES[shape](1)), run(SHAPES[shape](GROWTH))
            for label, (seconds, memory, size) in large.items():
                ratio = seconds / small[label][0]
                grows = label == "earwitness projects" if shape == "neighbours" else "*" in label
                allowed = GROWTH if grows else 1
                figures = f"{1e3 * small[label][0]:8.1f} {1e3 * seconds:8.1f} {ratio:6.1f} {allowed:7}"
                figures += f" {size / 1e6:8.1f} {memory / 1e6:7.0f}"
                rows.append((ratio / allowed, f"{figures}  {shape:10} {label.lstrip('*')}"))
    print("Small ms Large ms  Ratio Allowed Reply MB Peak MB  Shape      Call")
    print("\n".join(line for _, line in sorted(rows, reverse=True)))


if __name__ == "__main__":
    main()
