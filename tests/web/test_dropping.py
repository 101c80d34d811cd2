"""Nothing that is dropped on a page vanishes."""

import pytest
from playwright.sync_api import expect

from earwitness.api.routes.imports import NewImport
from tests.client.test_uploads import write
from tests.sounds import sound
from tests.web.acting import as_file, drop, go, hold_up, press
from tests.web.reading import home, read


@pytest.fixture
def project(site, page):
    project = site.project()
    page.goto(f"{home(project)}/import")
    return project


def test_folders_keep_their_names_when_dropped_or_chosen(project, page, tmp_path):
    project.annotate(*[(f"site{site}/002.wav", "x", []) for site in (1, 2, 3)])
    one, two, three = (
        write(tmp_path / f"site{site}", {"002.wav": sound(seed=site), ".DS_Store": b"?"})
        for site in (1, 2, 3)
    )
    release = hold_up(page, "**/clips")
    with page.expect_request("**/clips"):
        drop(page, "#audio-zone", one)
    drop(page, "#audio-zone", two)
    expect(page.locator("#audio-status")).to_contain_text("0 of 2")
    page.get_by_label("Choose a folder").set_input_files(three)
    expect(page.locator("#audio-status")).to_contain_text("0 of 3")
    release()
    expect(page.locator("#audio-status")).to_have_text("3 stored, 0 already here, 0 rejected.")
    for site in (1, 2, 3):
        assert project.get(f"/audio/site{site}/002.wav").content == sound(seed=site)


def test_a_drop_that_brings_nothing_says_so(project, page, tmp_path):
    folder = write(tmp_path / "empty", {".hidden.wav": sound()})
    drop(page, "#audio-zone", folder)
    expect(page.get_by_role("alert")).to_contain_text("only hidden ones")
    drop(page, "h1", folder)
    expect(page.get_by_role("alert")).to_contain_text("inside a dashed box")


def test_a_request_that_fails_names_its_files_and_the_rest_go_on(project, page, tmp_path):
    folder = write(tmp_path / "site", {f"{number:02}.wav": sound(seconds=0.02) for number in range(52)})
    page.route("**/clips", lambda route: route.abort(), times=1)
    drop(page, "#audio-zone", folder)
    expect(page.locator("#audio-status")).to_have_text("2 stored, 0 already here, 50 rejected.")
    expect(page.locator("#rejected li", has_text="cannot be reached")).to_have_count(50)
    assert "ERR_FAILED" in page.errors.pop()


def test_leaving_an_upload_asks_first_and_says_what_was_lost(project, page, tmp_path):
    release = hold_up(page, "**/clips")
    drop(page, "#audio-zone", write(tmp_path / "site1", {"a.wav": sound()}))
    expect(page.locator("#audio-status")).to_contain_text("0 of 1")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Overview").click(no_wait_after=True)
    release()
    expect(page.locator("#audio-status")).to_contain_text("1 stored")

    hold_up(page, "**/clips")
    drop(page, "#audio-zone", write(tmp_path / "site2", {"a.wav": sound(), "b.wav": sound()}))
    expect(page.locator("#audio-status")).to_contain_text("0 of 2")
    page.once("dialog", lambda dialog: dialog.accept())
    go(page, "Overview")
    expect(page.get_by_role("alert")).to_contain_text("after 0 of 2 audio files")


def test_each_of_several_files_gets_its_turn_and_its_own_options(project, page, tmp_path):
    files = {f"{who}.csv": f"clip,annotator,tags\n1.wav,{who},siren\n".encode() for who in ("bob", "cy")}
    write(tmp_path, files | {"ann.csv": b"clip,tags\n1.wav,music\n", "bad.csv": b"\x00\x01"})
    drop(page, "#file-zone", *(tmp_path / name for name in ("ann.csv", "bad.csv", "bob.csv")))
    expect(page.locator("#file-status.failed")).to_contain_text("ann.csv")
    page.get_by_label("Annotator (of all").fill("ann")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Confirm import")).to_be_visible()
    release = hold_up(page, "**/imports")
    press(page, "Confirm import")
    drop(page, "#file-zone", tmp_path / "cy.csv")
    expect(page.locator("#files")).to_contain_text("cy.csv: waiting")
    release()
    expect(page.locator("#file-status")).to_have_text("cy.csv")
    press(page, "Confirm import")
    expect(page.locator("#file-status.failed")).to_contain_text("bad.csv")
    press(page, "Skip this file")
    press(page, "Confirm import")
    outcomes = ["ann.csv: imported", "cy.csv: imported", "bad.csv: skipped", "bob.csv: imported"]
    expect(page.locator("#files li")).to_have_text(outcomes)
    assert {answer["annotator"] for answer in project.all("/annotations")} == {"ann", "bob", "cy"}


def test_the_page_offers_every_option_of_an_import(site):
    offered = read(site.http, f"{home(site.project())}/import").values("name")
    assert NewImport.model_fields.keys() - set(offered) == {"file", "dry_run"}


def test_a_table_of_who_listened_and_lists_of_columns_are_sent(project, page):
    votes = b"clip,annotator,tags,a note,site\n1.wav,ann,siren,loud,n\n"
    page.get_by_text("How to read it").click()
    page.get_by_label("Table of who listened").set_input_files(
        as_file("b.csv", b"clip,annotator\n1.wav,ann\n1.wav,bob\n")
    )
    page.get_by_label("Columns to ignore").fill("a note; site")
    page.get_by_label("Choose a file").set_input_files(as_file("a.csv", votes))
    press(page, "Confirm import")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    assert {answer["annotator"]: answer["tags"] for answer in project.all("/annotations")} == {
        "ann": ["siren"],
        "bob": [],
    }


def test_a_folder_of_label_files_is_one_import(project, page, tmp_path):
    (tmp_path / "marks").mkdir()
    write(tmp_path / "marks/zoë", {"r1.txt": b"1\t2\tsiren\n", "r1.wav": sound()})
    write(tmp_path / "marks/bob", {"r1.txt": b""})
    drop(page, "#file-zone", tmp_path / "marks")
    press(page, "Confirm import")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    found = {(each["clip"], each["annotator"]): len(each["events"]) for each in project.all("/annotations")}
    assert found == {("r1.wav", "zoë"): 1, ("r1.wav", "bob"): 0}
