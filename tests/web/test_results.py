"""Jobs, and the results of tagging. No worker tags here, so jobs wait, and results are stored directly."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from earwitness.db.tables import Clip, Model
from earwitness.errors import problem
from earwitness.services.jobs import jobs
from earwitness.services.models import predictions
from tests import sounds
from tests.web.acting import as_file, go, press
from tests.web.reading import home, read

SPECIES = [f"species {number:02}" for number in range(50)]


def night(seconds):
    """Each of 45 species calls once, a second after the one before. One window in all scores at all."""
    windows = [
        {"start": at, "end": at + 1, "scores": dict.fromkeys(SPECIES, float(at == 700))}
        for at in range(seconds)
    ]
    events = [{"tag": tag, "start": at, "end": at + 0.5, "score": 0.9} for at, tag in enumerate(SPECIES[:45])]
    heard = {"duration": seconds, "tags": SPECIES[:45], "scores": dict.fromkeys(SPECIES, 0.9)}
    return heard | {"windows": windows, "events": events}


def store(project, findings):
    with project.backend.write() as session:
        job = SimpleNamespace(id=1, project_id=1, settings={})
        predictions.store(session, job, SimpleNamespace(id=1, settings={}), findings)


def test_every_result_is_reached_and_its_events_are_listed_and_zoomed(site, page):
    project = site.project()
    project.upload({"stored.wav": sounds.sound(["siren"], 50)})
    quiet = night(1) | {"tags": []}
    others = [(number, f"site/{number}.wav", None, None, quiet) for number in range(30)]
    store(project, [(0, "night.wav", None, None, night(3000)), (0, "", 1, None, night(50)), *others])
    page.goto(f"{home(project)}/tag")
    expect(page.locator("#results li")).to_have_count(25)
    page.get_by_role("link", name="Older results").click()
    page.get_by_role("link", name="night.wav").click()
    expect(page.locator(".lane")).to_have_count(45)
    scores = page.locator("path.score").first
    expect(scores).to_have_attribute("d", re.compile("v-27H"))  # three windows share a pixel
    page.get_by_role("link", name="Later events").click()
    press(page, "Show species 44")
    expect(page.locator(".times")).to_contain_text("0:44")
    expect(scores).not_to_have_attribute("d", re.compile("v-27H"))
    page.keyboard.press("0")
    expect(page.locator(".times")).to_contain_text("30:00")

    page.get_by_label("With the tag").select_option("species 07")
    press(page, "Filter")
    expect(page.locator("#results li a")).to_have_text(["stored.wav", "night.wav"])
    page.get_by_label("Part of a recording's name").fill("NIGHT")
    press(page, "Filter")
    expect(page.locator("#results li a")).to_have_text(["night.wav"])
    page.get_by_label("Part of a recording's name").fill("STÖRED")
    press(page, "Filter")
    expect(page.locator("#results li")).to_have_count(1)
    page.get_by_role("link", name="stored.wav").click()
    expect(page.locator("#result h2")).to_have_text("stored.wav")
    page.get_by_label("Events of the tag").select_option("species 07")
    press(page, "List")
    expect(page.locator("#events tbody tr")).to_have_count(1)
    with page.expect_response(re.compile(r"/sound\?clip=stored.wav.*start=6.75&end=7.75")):
        press(page, "Show species 07")
    expect(page.get_by_alt_text("Spectrogram")).to_have_attribute("src", re.compile(r"start=4\.\d+&end=9\."))
    page.go_back()
    expect(page.locator("#events tbody tr")).to_have_count(25)


def test_tagging_goes_on_after_a_reload_and_can_be_cancelled(site, page):
    project = site.project()
    project.upload({"stored.wav": sounds.sound()})
    with site.backend.write() as session:
        key = session.get_one(Clip, 1).file_id
        settings = {"backbone": "mel-cnn", "finetune": False, "setup": "raw"}
        empty = {"provenance": {}, "thresholds": {}, "training": {}, "metrics": {}, "layer": []}
        session.add(Model(project_id=1, settings=settings, file_id=key, answers_id=key, **empty))
    page.goto(f"{home(project)}/tag")
    page.get_by_label("Choose a recording").set_input_files([as_file(f"{n}.wav", b"x") for n in "abc"])
    expect(page.locator("#jobs")).to_contain_text("a.wav and 2 more, with model 1")
    for count in (2, 3):
        press(page, "Tag the stored clips")
        expect(page.locator(".job")).to_have_count(count)
    with site.backend.write() as session:
        job = jobs.get(session, 1)
        job.status, job.lease_until = "running", 1e12
        job.progress = {"done": 2, "total": 3, "stage": "tagging"}
    page.reload()
    expect(page.locator(".job").first).to_contain_text("2 of 3")
    page.locator("#cancel-2").click()
    expect(page.locator(".job")).to_have_count(2)
    press(page, "Cancel all tagging")
    expect(page.locator("#jobs")).to_be_empty()
    assert [job["status"] for job in site.all("/v1/jobs")] == ["cancelled"] * 3


def test_a_failed_training_stays_and_every_job_is_listed(site, page):
    project = site.project()
    project.annotate(("1.wav", "x", ["siren"]))
    project.upload({"1.wav": sounds.sound()})
    failed = project.post("/models", {"backbone": "mel-cnn", "epochs": 3}, 202)["id"]
    with site.backend.write() as session:
        jobs.end(session, jobs.get(session, failed), jobs.FAILED, error=problem(409, "It ran out of clips."))
    for _ in range(25):
        site.post(f"/v1/jobs/{project.post('/models', {'backbone': 'mel-cnn'}, 202)['id']}/cancel")
    project.post("/models", {"backbone": "mel-cnn"}, 202)
    assert "It ran out of clips." in read(site.http, f"{home(project)}/models").text

    page.goto(home(project))
    go(page, "Jobs")
    press(page, "Cancel")
    expect(page.locator(".job").first).to_contain_text("cancelled")
    page.get_by_role("link", name="Older jobs").click()
    expect(page.locator(".job").last).to_contain_text("It ran out of clips.")
    page.get_by_role("link", name="Failed").click()
    expect(page.locator(".job")).to_have_text([re.compile("Training failed.*epochs 3", re.DOTALL)])


def test_a_span_of_a_sent_file_is_drawn_and_played(site):
    project, sent = site.project(), {"file": ("a.wav", sounds.sound(["siren"], 3))}
    sound = site.http.post(f"{home(project)}/sound?start=1&end=9", files=sent)
    assert len(sound.content) == pytest.approx(2 * 2 * sounds.RATE, abs=100)
    picture = site.http.post(f"{home(project)}/spectrogram?start=0&end=0.1", files=sent)
    assert picture.headers["sample-rate"] == str(sounds.RATE)
    for span in ("start=4", "start=2&end=1"):
        assert site.http.post(f"{home(project)}/sound?{span}", files=sent).status_code == 422
