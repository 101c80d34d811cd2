"""The pages in real Chromium. The `page` fixture fails a test on any console error."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from earwitness.queues import THREADS
from earwitness.services.jobs import jobs
from earwitness.services.projects import keys
from earwitness.web import spectrogram
from tests import sounds
from tests.service import Api
from tests.test_audio import encoded, tone, written
from tests.web.acting import as_file, drop, go, key, press
from tests.web.reading import home

SEEK_AND_PLAY = """async (audio) => {
  const event = (name) => new Promise((done, fail) => { audio[`on${name}`] = done; audio.onerror = fail; });
  if (!audio.readyState) await event("loadedmetadata");
  audio.muted = true;
  audio.currentTime = 1.9;
  await event("seeked");
  const landed = audio.currentTime;
  await Promise.all([event("ended"), audio.play()]);
  return [landed, audio.duration];
}"""
DROP = """(zone, [name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.mark.parametrize("site", [list(THREADS)], indirect=True)
def test_from_an_empty_service_to_a_ruling_and_a_prediction(site, page, tmp_path):
    truth, answers = sounds.simulate(20)
    answers += [("close.wav", "careful-0", ["siren"]), ("close.wav", "careful-1", [])]
    export = "clip,annotator,tags\n" + "".join(
        f"{clip},{who},{';'.join(tags)}\n" for clip, who, tags in answers
    )
    (folder := tmp_path / "audio").mkdir()
    for seed, (name, tags) in enumerate({**truth, "close.wav": ["siren"]}.items()):
        (folder / name).write_bytes(sounds.sound(tags, seed=seed))
    (folder / "notes.wav").write_text("not audio")
    project = Api(site.http, "/v1/projects/City%20%231")

    page.goto("/")
    page.get_by_label("Name").fill("City #1")
    press(page, "Create project")
    page.wait_for_url("**/import")
    page.locator("#file-zone").evaluate(DROP, ["votes.csv", export])
    expect(page.locator("#report")).to_contain_text("102 new")
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.locator("#rejected")).to_contain_text("notes.wav")
    expect(page.locator("#matches")).to_contain_text("21 clips with both audio and votes, once you confirm")
    assert project.get()["counts"]["annotations"] == 0
    press(page, "Confirm import")
    press(page, "Find the labels")
    expect(page.get_by_text("Up to date")).to_be_visible()

    votes, (first, *_) = project.all("/annotations"), project.all("/review")
    go(page, "Review")
    expect(page.locator("mark")).to_have_text(first["tag"])
    page.keyboard.press("Space")
    expect(page.locator(".playhead")).to_have_attribute("x", "100%")
    assert page.get_by_alt_text("Spectrogram").evaluate("picture => picture.naturalWidth") > 0
    key(page, "n")
    assert project.all("/gold") == [{"clip": first["clip"], "tags": [], "asked": [first["tag"]]}]
    key(page, "u")
    assert project.all("/gold") == []
    key(page, "s")
    with page.expect_response("**/review/open*"):
        page.get_by_role("link", name="Start again").click()
    key(page, "y")
    assert project.all("/gold") == [{"clip": first["clip"], "tags": [first["tag"]], "asked": [first["tag"]]}]
    assert project.all("/annotations") == votes

    go(page, "Overview")
    press(page, "Refresh results")
    expect(page.get_by_text("Up to date")).to_be_visible()
    go(page, "Models")
    page.get_by_role("combobox", name="Backbone").select_option(label="Mel CNN")
    page.get_by_label("Epochs").fill("2")
    press(page, "Start training")
    page.get_by_role("link", name="Model 1").first.click()
    expect(page.get_by_role("img", name="Loss after each of 2 epochs")).to_be_visible()
    expect(page.locator(".heat tbody tr")).to_have_count(5)

    go(page, "Tag audio")
    recording = encoded(sounds.wave(["siren"], 2).astype(np.float32), sounds.RATE, "ipod", "alac")
    page.get_by_label("Choose a recording").set_input_files(as_file("new.m4a", recording.getvalue()))
    expect(page.locator(".lane")).to_have_count(3)
    (prediction,) = project.all("/predictions")
    expect(page.locator(".lane", has_text="siren")).to_contain_text(f"{prediction['scores']['siren']:.2f}")
    expect(page.get_by_alt_text("Spectrogram")).to_have_js_property("naturalHeight", spectrogram.HEIGHT)
    press(page, "Play")
    expect(page.locator(".playhead")).not_to_have_attribute("x", "-9")

    drop(page, "#tag-zone", folder)
    expect(page.locator("#incomplete")).to_contain_text("audio/notes.wav")
    expect(page.locator("#results li")).to_have_count(22)
    names = {prediction["name"] for prediction in project.all("/predictions")}
    assert names == {"new.m4a", "audio/close.wav", *(f"audio/{name}" for name in truth)}
    page.get_by_role("link", name="close.wav").click()
    expect(page.locator("#result h2")).to_have_text("audio/close.wav")
    expect(page.get_by_alt_text("Spectrogram")).to_have_js_property("naturalHeight", spectrogram.HEIGHT)
    drop(page, "#tag-zone", shutil.make_archive(tmp_path / "all", "zip", tmp_path, "audio"))
    expect(page.locator("#incomplete li")).to_have_count(2)
    assert [prediction["name"] for prediction in project.all("/predictions")].count("audio/close.wav") == 2


def test_every_accepted_format_plays_and_seeks(site, page):
    wave = tone(2, 48_000)
    files = {
        "bat.wav": written(tone(2, 384_000), 384_000, "DOUBLE"),
        "piped.flac": encoded(wave, 48_000, "flac", "flac", piped=True),
        "vorbis.ogg": written(wave, 48_000, "VORBIS", "OGG"),
        "piped.mp3": encoded(wave, 48_000, "mp3", "libmp3lame", piped=True),
        "lossless.m4a": encoded(wave, 48_000, "ipod", "alac"),
        "piped.webm": encoded(wave, 48_000, "webm", "libopus", piped=True),
    }
    project = site.project()
    project.upload({name: file.getvalue() for name, file in files.items()})
    project.annotate(*[(name, "x", ["siren"]) for name in files])
    project.run("/consensus", {"method": "majority"})
    for name in files:
        page.goto(f"{home(project)}/review?clip={name}")
        assert page.locator("audio").evaluate(SEEK_AND_PLAY) == pytest.approx([1.9, 2], abs=0.06), name


def test_a_digit_rules_on_a_single_choice(site, page):
    project = site.project(choice="single")
    project.annotate(("1.wav", "x", ["siren"]), ("1.wav", "y", ["siren"]), ("1.wav", "z", ["music"]))
    project.run("/consensus", {"method": "majority"})
    page.goto(f"{home(project)}/review")
    key(page, "3")
    assert project.get("/gold/1.wav")["tags"] == ["music"]
    expect(page.get_by_text("Every doubt is settled")).to_be_visible()


def test_a_file_that_contradicts_stored_votes_waits_for_a_choice(site, page):
    project = site.project()
    project.annotate(("1.wav", "x", ["siren"]))
    page.goto(f"{home(project)}/import")
    page.get_by_label("Choose a file").set_input_files(
        as_file("a.csv", b"clip,annotator,tags\n1.wav,x,music")
    )
    expect(page.get_by_role("button", name="Confirm import")).to_be_disabled()
    page.get_by_label("If it contradicts").select_option("replace")
    press(page, "Confirm import")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    assert project.all("/annotations")[0]["tags"] == ["music"]
    expect(page.get_by_label("If it contradicts")).to_have_value("fail")


def test_a_second_round_is_prepared_and_the_project_restored(site, page):
    project = site.project()
    project.annotate(*sounds.simulate(6)[1], ("late.wav", "random", ["siren"]))
    project.upload({"late.wav": sounds.sound()})
    project.run("/consensus", {"method": "majority"})
    page.goto(f"{home(project)}/annotator?name=random")
    press(page, "Leave their answers out")
    expect(page.get_by_role("button", name="Count them again")).to_be_visible()
    go(page, "Models")
    expect(page.get_by_text("The project also leaves out random").first).to_be_attached()

    go(page, "Overview")
    page.get_by_label("A new tag").fill("rain")
    press(page, "Add tag")
    expect(page.get_by_role("rowheader", name="rain")).to_be_visible()
    page.get_by_label("How many answers").fill("2")
    press(page, "Make a plan")
    with page.expect_download() as plan:
        page.locator("#plans").get_by_role("link", name="CSV").click()
    assert "late.wav,careful" in plan.value.path().read_text()

    with page.expect_download() as archive:
        page.get_by_role("link", name="Archive").click()
    page.goto("/")
    page.get_by_label("Archive").set_input_files(archive.value.path())
    page.get_by_label("Call it").fill("copy")
    press(page, "Restore")
    page.wait_for_url("**/projects/copy")
    expect(page.get_by_text("without 1 annotator")).to_be_visible()


def test_a_job_is_watched_and_cancelled_and_a_refusal_is_explained(site, page):
    project = site.project()
    project.annotate(("1.wav", "x", ["siren"]))
    project.upload({"1.wav": sounds.sound()})
    page.goto(f"{home(project)}/models")
    press(page, "Start training")
    expect(page.locator("#jobs")).to_contain_text("No worker serves the queue")
    with site.backend.write() as session:
        history = [{"epoch": 1, "loss": 0.7, "validation_loss": None}]
        jobs.get(session, 1).result = {"history": history}
    expect(page.get_by_role("img", name="Loss after each of 1 epoch")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator("#jobs")).to_be_empty()
    assert [job["status"] for job in site.all("/v1/jobs")] == ["cancelled"]

    page.get_by_role("checkbox", name="PaSST", exact=True).uncheck()
    press(page, "Start experiment")
    expect(page.get_by_role("alert")).to_contain_text("backbones")
    assert "status of 422" in page.errors.pop()


def test_a_key_signs_in_and_out(site, page):
    with site.backend.write() as session:
        secret = keys.create(session, "test", False, None)
    page.goto("/")
    page.get_by_label("Access key").fill(secret)
    key(page, "Enter")
    page.get_by_label("Name").fill("birds")
    press(page, "Create project")
    page.wait_for_url("**/projects/birds/import")
    assert page.evaluate("document.cookie") == ""
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    page.goto("/projects/birds")
    assert page.url.endswith("/sign-in?next=%2Fprojects%2Fbirds")


def test_an_import_names_its_options_by_their_labels(site, page):
    project = site.project()
    project.upload({"a.wav": sounds.sound()})
    page.goto(f"{home(project)}/import")
    page.locator("#file-zone").evaluate(DROP, ["votes.csv", "clip,annotator,Sounds\na,1,siren\n"])
    expect(page.locator("#file-status")).to_contain_text("Set “Tag column or question”")
    page.get_by_label("Tag column or question").fill("Sounds")
    page.keyboard.press("Enter")
    expect(page.locator("#report")).to_contain_text("Set “A tag with no mark”")
    expect(page.locator("#matches")).to_contain_text("Extension for clip names")
    page.get_by_label("Extension for clip names").fill(".wav")
    page.keyboard.press("Enter")
    expect(page.locator("#matches")).to_contain_text("1 clip with both")
