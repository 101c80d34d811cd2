import pytest

from earwitness.services.votes.redaction import redacted
from tests.api.test_imports import refusal, send

LONG = "a-very-long-name-" * 5 + "@example.org"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("7", "Row 7: the yes on '7.wav' by '7'.", "Row 7: the yes on '7.wav' by '(deleted)'."),
        ("7", {"clip": "7", "annotator": "7", "n": 7}, {"clip": "7", "annotator": "(deleted)", "n": 7}),
        ("ann@x.org", ["ann@x.org_label", "joann@x.org"], ["(deleted)_label", "joann@x.org"]),
        ("O'Neil \\ co", "by " + repr("O'Neil \\ co"), 'by "(deleted)"'),
        (LONG, f"{LONG[:60]!r} and {LONG}", "'(deleted)' and (deleted)"),
    ],
)
def test_a_name_goes_and_what_only_looks_like_it_stays(name, before, after):
    assert redacted(before, [name]) == after


def test_old_jobs_forget_a_deleted_annotator_of_their_project_alone(api):
    ours, theirs = api.project(), api.project()
    for project in (ours, theirs):
        send(project, b"clip,annotator,tags\na,ann,siren")
        refusal(project, b"clip,annotator,tags\na,ann,music")
        send(project, b"clip,annotator,tags\na,ann,music", on_conflict="replace")
    ours.delete("/annotators/ann")
    kept = [str(api.all("/v1/jobs", project=project.get()["name"])) for project in (ours, theirs)]
    assert "'ann'" not in kept[0] and "(deleted)" in kept[0]
    assert "'ann'" in kept[1] and "(deleted)" not in kept[1]
