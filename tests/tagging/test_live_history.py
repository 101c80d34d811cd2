from types import SimpleNamespace

import pytest

library = pytest.importorskip("earwitness_worker.tasks.library", reason="the service is not installed")
sounds = pytest.importorskip("tests.sounds", reason="the service is not installed")


def test_a_running_job_shows_its_epochs_at_most_once_a_second(project, monkeypatch):
    sounds.fill(project, 12)
    clock, seen, show = SimpleNamespace(now=0.0), [], library.JobLibrary.show_history

    def show_and_look(self, history):
        clock.now += 0.6
        show(self, history)
        (job,) = project.all("/v1/jobs", project=project.get()["name"])
        seen.append((job["status"], job["result"]["history"]))

    monkeypatch.setattr(library, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(library.JobLibrary, "show_history", show_and_look)
    result = project.run("/models", {"backbone": "mel-cnn", "epochs": 4})

    history = project.get(f"/models/{result['model']}")["training"]["history"]
    assert seen == [("running", history[:epochs]) for epochs in (1, 1, 3, 3)]
    assert "history" not in result
