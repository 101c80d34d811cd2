"""How workers show their device, and what they do when it fails. The CPU stands in for a GPU."""

import pytest

from earwitness.errors import GpuFull
from earwitness.services.jobs import presence
from earwitness_worker import device
from earwitness_worker.tagging.backbones import devices
from earwitness_worker.tagging.tagger import Tagger
from earwitness_worker.tasks import prediction, training
from tests.api.test_models import EMBEDDED, table, with_vectors
from tests.service import in_process

BROKEN = "CUDA error: an illegal memory access was encountered"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(device, "may_be_gpu", lambda _: True)
    with in_process(data_dir=tmp_path, device="cpu") as api:
        yield with_vectors(api)


def test_the_api_and_the_pages_show_each_device(api):
    project, warning = api.project(), "The driver is <too> old."
    with (
        presence.heartbeat(api.backend, "1@big", "train", device="cuda (NVIDIA L4)"),
        presence.heartbeat(api.backend, "2@old", "predict", device="cpu", warning=warning),
        presence.heartbeat(api.backend, "3@big", presence.BACKUP),
    ):
        assert api.all("/v1/workers") == [
            {"queue": "predict", "host": "old", "device": "cpu", "warning": warning},
            {"queue": "train", "host": "big", "device": "cuda (NVIDIA L4)", "warning": None},
        ]
        pages = project.prefix.removeprefix("/v1")
        assert "Training runs on cuda (NVIDIA L4)." in api.http.get(f"{pages}/models").text
        assert "Tagging runs on cpu. The driver is &lt;too&gt; old." in api.http.get(f"{pages}/tag").text
    assert api.all("/v1/workers") == []


def test_a_model_records_its_device_and_makes_room_for_itself(project, monkeypatch):
    released = []
    monkeypatch.setattr(devices, "release_memory", released.append)
    first, second = (project.run("/models", EMBEDDED | {"epochs": n})["model"] for n in (1, 2))
    assert project.get(f"/models/{first}")["provenance"]["device"] == "cpu" and released

    def load_if_alone(*arguments, load=Tagger.from_bytes):
        if prediction._load.cache_info().currsize:
            raise GpuFull("cuda", "the model's weights")
        return load(*arguments)

    monkeypatch.setattr(Tagger, "from_bytes", load_if_alone)
    data = table({"new": ["siren"]})
    for model in (first, second):
        assert project.predict(data, name="new.csv", model=model)["model"] == model


def test_a_broken_context_ends_the_process_and_the_job_is_tried_again(project, monkeypatch):
    def fail(*_):
        raise RuntimeError(BROKEN)

    def replace_process(status):
        exits.append(status)
        project.backend.stopping.clear()

    exits = []
    monkeypatch.setattr(training, "train", fail)
    monkeypatch.setattr(device.os, "_exit", replace_process)
    healthy = project.wait(project.post("/models", EMBEDDED, 202))
    assert (healthy["error"]["status"], healthy["attempts"], exits) == (500, 1, [])

    monkeypatch.setattr(devices, "fault", lambda _: BROKEN)
    job = project.post("/models", EMBEDDED, 202)
    while job["status"] != "failed":  # a wait ends early while the process is stopping
        job = project.wait(job)
    assert (job["error"]["status"], job["attempts"]) == (503, 3) and BROKEN in job["error"]["detail"]
    assert exits[:2] == [1, 1]
