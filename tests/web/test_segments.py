import io

import numpy as np
import soundfile
from playwright.sync_api import expect

from tests.sounds import RATE, encode, sound, wave
from tests.web.reading import home


def test_any_span_plays_and_draws_as_that_audio_alone(site):
    project, night = site.project(), np.concatenate([wave(seconds=3), wave(["siren"], 1), wave(seconds=2)])
    project.upload({"night.flac": (flac := encode(night, format="FLAC"))})
    project.upload(
        {"alone.wav": encode(soundfile.read(io.BytesIO(flac), dtype="int16")[0][3 * RATE : 4 * RATE])}
    )
    project.annotate(("night.flac#t=3,4", "ann", []), ("night.flac#t=2,5", "ann", []))
    for what in ("sound", "spectrogram"):

        def get(clip, what=what, **span):
            return site.http.get(f"{home(project)}/{what}", params={"clip": clip, **span})

        same = (
            get("night.flac#t=3,4"),
            get("night.flac", start=3, end=4),
            get("night.flac#t=2,5", start=1, end=2),
        )
        assert {reply.content for reply in same} == {get("alone.wav").raise_for_status().content}
        for span in ({"start": 7}, {"start": 2, "end": 1}, {"start": "nan"}):
            assert get("night.flac", **span).status_code == 422


def test_a_recording_is_cut_on_the_page_that_took_it(site, page):
    project = site.project()
    page.goto(f"{home(project)}/import")
    page.get_by_label("Choose audio").set_input_files(
        {"name": "a.wav", "mimeType": "audio/wav", "buffer": sound(seconds=2)}
    )
    expect(page.locator("#matches")).to_contain_text("no votes yet: 1 clip")
    page.get_by_label("Seconds each").fill("0.5")
    page.get_by_role("button", name="Cut").click()
    expect(page.locator("#cutting")).to_contain_text("Made 4 new segments.")
