"""What the Import page does with a file that needs a second look."""

import os

from playwright.sync_api import expect

from tests.web.acting import as_file, press
from tests.web.reading import home

WIDE = b'clip,who,dog,"wren; adult",weather\na.wav,x,1,0,fine\nb.wav,x,0,1,wet\n'


def test_columns_are_chosen_on_a_preview(site, page):
    project = site.project([])
    page.goto(f"{home(project)}/import")
    page.get_by_label("Choose a file").set_input_files(as_file("votes.csv", WIDE))
    expect(page.locator("#file-status")).to_have_class("status failed")
    expect(page.get_by_role("row", name="weather")).to_contain_text("fine · wet")
    for together in (page.locator("#file-status"), page.get_by_text("Choose columns")):
        expect(together).to_be_in_viewport()
    page.get_by_label("What who holds").select_option("the annotator")
    page.get_by_label("Tick every tag column").check()
    expect(page.locator("#file-status")).to_contain_text("list the others in “Tag columns”")
    page.get_by_label("Ignore weather").check()
    expect(page.get_by_label("weather is a tag column")).not_to_be_checked()
    press(page, "Confirm import")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    assert [each["tags"] for each in project.all("/annotations")] == [["dog"], ["wren; adult"]]
    expect(page.locator("#columns")).to_be_empty()


def test_a_file_saved_again_is_named_and_both_sides_of_a_conflict_show(site, page, tmp_path):
    project, file = site.project(), tmp_path / "votes.csv"
    project.annotate(("1.wav", "x", ["siren"]))
    file.write_text("clip,annotator,tags\n2.wav,x,music\n")
    page.goto(f"{home(project)}/import")
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.get_by_role("button", name="Confirm import")).to_be_enabled()
    file.write_text("clip,annotator,tags\n1.wav,x,\n2.wav,x,music\n")
    os.utime(file, (1, 1))
    press(page, "Confirm import")
    expect(page.locator("#file-status")).to_contain_text("The file has changed")
    assert "ERR_UPLOAD_FILE_CHANGED" in page.errors.pop() and len(project.all("/annotations")) == 1

    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.locator("#conflicts td")).to_have_text(["yes to siren", "no to siren"])
    archive = as_file("copy.zip", project.get("/archive").content)
    page.get_by_label("Choose audio").set_input_files(archive)
    expect(page.locator("#rejected")).to_have_text(
        "copy.zip: It is a project's archive, and was not added to this project. "
        "Restore it on the list of projects."
    )
