"""Time every call, page and command on a small campaign and on one a hundred times larger, in odd shapes.

The service runs in this process. Times are CPU times, with PostgreSQL's, and memory is the rise in this
process's peak; both need Linux. The worst comes first: the ratio of the times over what the job allows.
"""

import argparse
import gc
import io
import json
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
from urllib.parse import quote

import numpy as np
import polars as pl
import psutil
import uvicorn
from sqlalchemy import event, insert
from typer.testing import CliRunner

from benchmarks.consensus_simulation import Crowd, Shape
from benchmarks.service_data import project_with
from benchmarks.service_events import marks
from benchmarks.shape_calls import CHANGES, COMMANDS, READS, TIMED_CHANGES, TIMED_READS, UNTIMED_CHANGES
from earwitness import cli
from earwitness.db.tables import Job
from earwitness.services.jobs import jobs
from earwitness.services.projects import projects
from tests import servers
from tests.service import in_process
from tests.sounds import encode, sound

GROWTH, NIGHT_SECONDS, SEGMENT_SECONDS = 100, 300, 3


@dataclass(frozen=True)
class Campaign:
    votes: Shape | None  # without, there are timed marks on recordings that are cut into segments
    recordings: int = 10
    history: int = 0  # earlier rounds of a run, a plan, a model, its predictions and 100 other jobs
    neighbours: int = 0  # other projects, two of which have 500 answers for each
    branches: int = 0  # the kinds of each tag in a tree


SMALL = Shape(clips=200, annotators=20)
SHAPES = {
    "tags": lambda n: Campaign(Shape(40 * n, 20 * n, tags=500, prevalence=(0.05, 0.005), false_alarm=0.005)),
    "three": lambda n: Campaign(Shape(333 * n, annotators=3, per_clip=3, careless=0)),
    "once": lambda n: Campaign(Shape(40 * n, annotators=200 * n)),
    "five": lambda n: Campaign(Shape(600 * n, annotators=5, per_clip=5, careless=0)),
    "tree": lambda n: Campaign(Shape(100 * n, 30 * n, 3, 300, (0.02, 0.002), false_alarm=0.002), branches=6),
    "segments": lambda n: Campaign(None, recordings=3 * n),
    "folders": lambda n: Campaign(Shape(50 * n, annotators=20, per_clip=3), recordings=50 * n),
    "history": lambda n: Campaign(SMALL, history=n),
    "neighbours": lambda n: Campaign(SMALL, neighbours=n),
}
TRAINING = {"backbone": "embeddings", "epochs": 1}


class Timer:
    """Makes calls on one project. `names` fills in their addresses, and learns ids from jobs' results."""

    def __init__(self, api, name, postgres=None):
        self.api, self.postgres, self.results = api, postgres, {}
        self.names = {"name": name, "annotator": "person 1", "tag": "tag 0"}
        self.queries = 0
        event.listen(api.backend.database.engine, "before_cursor_execute", self.count)

    def count(self, *_):
        self.queries += 1

    def call(self, label, body=None, **options):
        return self.measure(label, partial(self.send, label.lstrip("*"), body, **options))

    def send(self, call, body=None, **options):
        method, path, *_ = call.split()
        path = re.sub("^P", "/v1/projects/{name}", re.sub("^W", "/projects/{name}", path))
        if method == "GET" and "limit=" not in path:
            path += "&limit=20" if "?" in path else "?limit=20"
        path = path.format(**{key: quote(str(name)) for key, name in self.names.items()})
        body = json.loads(re.sub(r"{(\w+)}", lambda key: self.names[key[1]], json.dumps(body)))
        reply = self.api.http.request(method, path, json=body, **options)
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
        memory, queries, began = peak_bytes(), self.queries, self.cpu()
        reply = work()
        found = (self.cpu() - began, peak_bytes() - memory, len(reply), self.queries - queries)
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


def fill_with_marks(timer, campaign):
    timer.send("POST /v1/projects", {"name": timer.names["name"], "tags": [f"tag {n}" for n in range(10)]})
    for night in range(campaign.recordings):
        samples = np.zeros(8_000 * NIGHT_SECONDS)
        samples[night] = 0.5  # so that no two files are the same
        timer.send("POST P/clips", files={"files": (f"night-{night}.wav", encode(samples, 8_000, "FLAC"))})
    timer.call("*POST P/segments", {"seconds": SEGMENT_SECONDS})
    table = pl.read_csv(marks(campaign.recordings, NIGHT_SECONDS / 3_660))
    table = table.with_columns(annotator=pl.format("person {}", pl.col("annotator").rank("dense") - 1))
    timer.call("*POST P/imports", files={"file": ("marks.csv", table.write_csv())}, data={"heard": "listed"})
    timer.names["recording"] = "night-0.wav"
    listed = timer.api.all(f"/v1/projects/{timer.names['name']}/clips")
    return [clip["name"] for clip in listed if "#" in clip["name"]]


def fill_with_votes(timer, campaign):
    call, clips = timer.call, [f"clip-{number}.wav" for number in range(campaign.votes.clips)]
    votes = Crowd(campaign.votes).votes()
    address = timer.measure("*POST P/imports", lambda: project_with(timer.api, votes).prefix)
    timer.api.patch(address, {"name": timer.names["name"]})
    call("*POST P/clips", files=folder_of_audio(clips[: campaign.recordings]))
    call("*PATCH P/clips", {"clips": [{"name": name, "group": name} for name in clips]})
    if campaign.branches:
        for kind in range(campaign.branches, campaign.votes.tags):
            timer.send(f"PATCH P/tags/tag%20{kind}", {"parent": f"tag {kind // campaign.branches - 1}"})
    timer.names["recording"] = clips[0]
    return clips


def fill(timer, campaign):
    call, clips = timer.call, (fill_with_votes if campaign.votes else fill_with_marks)(timer, campaign)
    timer.names |= zip(("clip", "second", "third", "fourth", "fifth"), clips, strict=False)
    call("*POST P/gold for many", {"labels": [{"clip": name, "tags": ["tag 0"]} for name in clips[::10]]})
    call("*POST P/embeddings", files=vectors_file(clips))
    for name in clips[5::40][:200]:
        timer.send("POST P/rulings", {"clip": name, "tags": []})
    call("*POST P/consensus majority", {"method": "majority"})
    timer.names["other"] = timer.names["consensus"]
    call("*POST P/models", TRAINING)
    call("*POST P/predictions/clips")
    timer.names["scan"] = timer.names["job"]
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
    call("*POST P/similar", {"clip": "{clip}"})
    call("POST P/similar again", {"clip": "{second}"})
    if campaign.votes:
        call("*POST P/comparisons")
    read(timer, campaign, url)
    change(timer, campaign)


def answer_by_link(timer):
    timer.call("POST P/next at first", {"annotator": "first"})
    timer.call("POST P/next", {"annotator": "second"})
    url = json.loads(timer.call("POST P/invitations", {"annotator": "invited"}))["url"]
    call = partial(timer.call, headers={"Authorization": f"Bearer {url.partition('#')[2]}"})
    said = "events" if json.loads(call("GET /v1/link/task"))["timed"] else "tags"
    for clip in json.loads(call("POST /v1/link/turn"))["clips"][:1]:
        call("POST /v1/link/answers", {"id": clip["id"], said: []})
        call("POST /v1/link/undo", {"id": clip["id"]})


def read(timer, campaign, url):
    call = timer.call
    for path in READS if campaign.votes else (*READS, *TIMED_READS):
        for _ in range(1 if "*" in path else 3):
            call(f"*GET {path[1:]}" if "*" in path else f"GET {path}")
    for words in COMMANDS:
        timer.measure(
            re.sub(r"^\*?", r"\g<0>earwitness ", words), partial(timer.command, words.lstrip("*"), url)
        )


def change(timer, campaign):
    call = timer.call
    answer_by_link(timer)
    call("*POST /v1/archives", files={"file": ("p.zip", call("*GET P/archive"))}, data={"name": "copy"})
    call("*POST P/imports again", files={"file": ("votes.csv", timer.send("GET P/exports/annotations"))})
    call("POST P/clips for one", files={"files": ("late/clip-20.wav", sound())})
    call("POST P/imports of one", files={"file": ("one.csv", "clip,annotator,tag 0\nclip-1.wav,late,1\n")})
    call("POST P/imports/{import}/undo")
    for label, body in (*(UNTIMED_CHANGES if campaign.votes else TIMED_CHANGES), *CHANGES):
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
            for label, (seconds, memory, size, queries) in large.items():
                ratio = seconds / small[label][0]
                grows = label == "earwitness projects" if shape == "neighbours" else "*" in label
                allowed = GROWTH if grows else 1
                figures = f"{1e3 * small[label][0]:8.1f} {1e3 * seconds:8.1f} {ratio:6.1f} {allowed:7}"
                figures += f" {size / 1e6:8.1f} {memory / 1e6:7.0f} {queries:7}"
                rows.append((ratio / allowed, f"{figures}  {shape:10} {label.lstrip('*')}"))
    print("Small ms Large ms  Ratio Allowed Reply MB Peak MB Queries  Shape      Call")
    print("\n".join(line for _, line in sorted(rows, reverse=True)))


if __name__ == "__main__":
    main()
