"""The list of clips, and the page of any one."""

from urllib.parse import urlencode

import polars as pl
from playwright.sync_api import expect

from tests.sounds import sound
from tests.web.acting import go, press
from tests.web.reading import home, read

ODD = "Été ?&#%/<b>.wav"


def test_a_sound_that_everyone_missed_is_found_ruled_in_and_exported(site, page):
    project = site.project([*"abcdefgh", "Étourneau"])
    project.annotate(*[(f"{number}.wav", who, ["a"]) for number in range(55) for who in "xy"])
    project.upload({"1.wav": sound(), ODD: sound(seconds=70)})
    project.run("/consensus", {"method": "majority"})
    page.goto(home(project))
    go(page, "Clips")
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("rowheader")).to_have_text([*(f"{n}.wav" for n in range(50, 55)), ODD])
    page.get_by_role("link", name="No votes").click()
    page.wait_for_url("**only=no-votes")
    page.get_by_role("link", name=ODD).click()
    page.get_by_role("link", name="Later").click()
    page.wait_for_function("() => document.querySelector('audio')?.duration == 10")
    page.wait_for_load_state()
    page.keyboard.press("/")
    page.keyboard.type("etou")
    expect(page.get_by_role("rowheader")).to_have_count(1)
    press(page, "Yes: Étourneau")
    expect(page.get_by_role("rowheader")).to_have_text(["Étourneau Ruled: yes"])

    page.goto(f"{home(project)}/clip?name=1.wav")
    for label, shown in (("No: a", "Ruled: no"), ("Undo", "Labelled"), ("Yes: Étourneau", "Ruled: yes")):
        press(page, label)
        expect(page.get_by_text(shown)).to_be_visible()
    press(page, "Refresh results")
    expect(page.get_by_role("row", name="Étourneau")).to_contain_text("100%")
    labels = pl.read_csv(project.get("/exports/labels").content)
    assert set(labels.filter(pl.col("tag:Étourneau") == 1)["clip"]) == {"1.wav", ODD}

    go(page, "Clips")
    page.get_by_label("Tag").select_option("Étourneau")
    page.get_by_label("Part of a name").fill("ete")
    press(page, "Filter")
    expect(page.get_by_role("rowheader")).to_have_text([ODD])


def test_every_kind_of_clip_has_a_page_before_and_after_a_consensus(site):
    project = site.project(choice="single")

    def text(path, **query):
        return read(site.http, f"{home(project)}/{path}?{urlencode(query)}").text

    assert "No clips yet" in text("clips")
    project.upload({"site/lent.wav": sound(seconds=2), "unheard.wav": sound(["siren"])})
    project.annotate(
        *[(clip, "x", ["siren"]) for clip in ("lent.wav", "lent.wav#t=0,1", "lent.wav#t=5,6", "old")]
    )
    project.patch("/clips/old", {"name": "silent"})
    assert "It takes a consensus" in text("clips", only="doubtful")
    for _ in range(2):
        assert "No answers" in text("clip", name="unheard.wav") == text("review", clip="unheard.wav")
        assert "Its segments" in text("clip", name="site/lent.wav") == text("clip", name="lent.wav")
        assert "A segment of lent.wav" in text("clip", name="lent.wav#t=0.0,1", start=99)
        assert all("no audio" in text("clip", name=name) for name in ("old", "lent.wav#t=5,6"))
        assert "2 of the project's 5 clips" in text("clips", only="no-audio")
        project.run("/consensus", {"method": "majority"})
    assert "Did you mean" in read(site.http, f"{home(project)}/clip?name=SILENT", 404).text
