"""SIGKILL the API and the workers at random during writes, imports and training. KILLS sets how often."""

import os
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import httpx2
import pytest

from tests.api.test_models import with_vectors
from tests.system.deployment import MODES, deployed

KILLS = int(os.environ.get("KILLS", 3))
BATCH, FILE = 20, 2_000


class Traffic:
    """Each batch and each file has an annotator of its own, whose count of answers shows if it is whole."""

    def __init__(self, deployment):
        self.stopped = threading.Event()
        self.batches, self.imports = [], {}
        self.project, self.trained = deployment.api.project(), with_vectors(deployment.api)
        self.threads = [
            threading.Thread(target=self.repeat, args=(step,)) for step in (self.write, self.load, self.train)
        ]

    def repeat(self, step):
        for number in count():
            if self.stopped.wait(0.02):
                return
            with suppress(httpx2.TransportError):
                step(number)

    def write(self, number):
        self.project.annotate(*[(f"clip {clip}", f"batch {number}", ["siren"]) for clip in range(BATCH)])
        self.batches.append(f"batch {number}")

    def load(self, number):
        rows = "".join(f"clip {clip},file {number},music\n" for clip in range(FILE))
        job = self.project.post(
            "/imports", expect=202, files={"file": ("votes.csv", f"clip,annotator,tags\n{rows}")}
        )
        self.imports[f"file {number}"] = job
        self.project.wait(job)

    def train(self, number):
        self.trained.wait(self.trained.post("/models", {"backbone": "embeddings", "seed": number}, 202))


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("mode", MODES)
def test_no_acknowledged_write_is_lost_and_every_job_ends_with_one_result(mode, tmp_path):
    rng = random.Random(0)
    with deployed(mode, "votes,train", data_dir=tmp_path, lease_seconds=4) as deployment:
        traffic, api = Traffic(deployment), deployment.api
        for thread in traffic.threads:
            thread.start()
        try:
            for kill in range(KILLS):
                time.sleep(rng.uniform(0.5, 2 if KILLS < 10 else 8))
                victim = ("votes", "api", "train")[kill % 3]
                if victim == "api":
                    deployment.server.kill()
                    deployment.server.wait()
                    deployment.start_api()
                else:
                    deployment.worker(victim).kill()
        finally:
            traffic.stopped.set()
            for thread in traffic.threads:
                thread.join()

        jobs = {job["id"]: api.wait(job) for job in api.all("/v1/jobs")}
        for job in jobs.values():
            assert job["status"] == "succeeded" or "each of 3 attempts" in job["error"]["detail"]
        stored = Counter(row["annotator"] for row in traffic.project.all("/annotations", limit=10_000))
        assert traffic.batches and stored.keys() >= set(traffic.batches)
        assert all(size == (BATCH if name.startswith("batch") else FILE) for name, size in stored.items())
        for name, job in traffic.imports.items():
            assert (name in stored) == (jobs[job["id"]]["status"] == "succeeded")
        assert {row["name"]: row["annotations"] for row in traffic.project.all("/annotators")} == stored
        assert traffic.project.get()["counts"]["annotations"] == stored.total()
        made = [
            job["result"]["model"] for job in jobs.values() if job["kind"] == "training" and job["result"]
        ]
        assert made and sorted(made) == sorted(model["id"] for model in traffic.trained.all("/models"))
        outcomes = Counter((job["kind"], job["status"], job["attempts"]) for job in jobs.values())
        print(
            f"{KILLS} kills, {len(traffic.batches)} acknowledged batches, jobs by attempts: {dict(outcomes)}"
        )
