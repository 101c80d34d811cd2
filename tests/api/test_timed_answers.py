import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.marking import mark
from tests.service import TAGS
from tests.sounds import sound

DOG, SIREN, MUSIC = TAGS


def send(project, *answers, expect=200):
    return project.post(
        "/annotations",
        {"annotations": [{"clip": "a.wav", "annotator": "x", **each} for each in answers]},
        expect,
    )


def test_votes_follow_from_events_and_a_listing_can_be_sent_again(project):
    events = [mark(1, 2.5, low=100, high=900), mark(4, 4, SIREN)]
    send(
        project,
        {"events": [events[1], {**events[0], "tag": "DOG_barking"}]},
        {"annotator": "y", "events": []},
        {"annotator": "z", "tags": []},
    )
    x, y, z = listed = sorted(project.all("/annotations"), key=lambda row: row["annotator"])
    assert (x["tags"], x["asked"], x["events"]) == ([DOG, SIREN], TAGS, events)
    assert (y["tags"], y["events"]) == ([], [])
    assert "events" not in z
    assert send(project, *listed) == {"created": 0, "updated": 0, "unchanged": 3}
    assert send(project, {"events": [mark(1, 2.6), events[1]]})["updated"] == 1


def test_marks_follow_their_tag_and_clip(project):
    project.post("/gold", {"labels": [{"clip": "a.wav", "events": [mark(1, 2), mark(3, 4, SIREN)]}]})
    project.patch(f"/tags/{SIREN}", {"name": "alarm"})
    project.delete(f"/tags/{DOG}")
    project.patch("/clips/a.wav", {"name": "b.wav"})
    assert project.get("/gold/b.wav")["events"] == [mark(3, 4, "alarm")]
    project.post("/rulings", {"clip": "b.wav", "tags": [], "asked": ["alarm"]})
    assert project.all("/gold")[0]["events"] == []
    project.delete("/rulings", clip="b.wav")
    assert project.all("/gold")[0]["events"] == [mark(3, 4, "alarm")]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"events": [mark(2, 1)]}, "Item 1: an event's `end`, 1 s, is before its `start`, 2 s."),
        ({"events": [mark(0, 1, low=9, high=5)]}, "`high`, 5 Hz, is below"),
        ({"events": [mark(-1, 1)]}, "start"),
        ({"events": [mark(0, 1, "sirn")]}, "Did you mean 'siren'?"),
        ({"events": [mark(0, 1)], "asked": [SIREN]}, "is in `events`. Add it to `asked`"),
        ({"events": [mark(0, 1)], "tags": [SIREN]}, "`tags` differs"),
        ({}, "neither `tags` nor `events`"),
        ({"events": [mark(0, 1.5)]}, "until 1.5 s, but 'a.wav' ends at 1 s"),
        ({"clip": "b.wav#t=30,40", "events": [mark(32, 33)]}, "ends at 10 s"),
    ],
)
def test_a_bad_event_stores_nothing(project, bad, cause):
    project.upload({"a.wav": sound(seconds=1)})
    assert cause in send(project, {"annotator": "y", "events": []}, bad, expect=422).get("detail")
    assert project.all("/annotations") == []


def test_a_single_choice_takes_the_events_of_one_tag(api):
    project = api.project(choice="single")
    send(project, {"events": [mark(0, 1), mark(2, 3)]})
    assert (
        "multiple choice" in send(project, {"events": [mark(0, 1), mark(2, 3, SIREN)]}, expect=422)["detail"]
    )
    send(project, {"events": [mark(2, 3, SIREN)], "asked": [SIREN]})
    assert project.all("/annotations")[0]["events"] == [mark(2, 3, SIREN)]


# On each tag: not asked, no, yes with no times, or the starts of its marks.
SAID = st.one_of(st.sampled_from([None, False, True]), st.sets(st.integers(0, 2), min_size=1))


@settings(max_examples=15)
@given(st.lists(st.lists(st.tuples(SAID, SAID), min_size=1, max_size=3), min_size=1, max_size=3))
def test_on_each_tag_the_last_marks_or_no_stand(api, batches):
    project, expected = api.project(), {}
    for batch in batches:
        items = []
        for answer in batch:
            for timed in (True, False):
                said = {
                    tag: each
                    for tag, each in zip(TAGS, answer, strict=False)
                    if each is not None and (each is not True and each is not False) == timed
                }
                events = [mark(start, 5, tag) for tag in said for start in said[tag]] if timed else None
                items.append(
                    {"asked": list(said), "tags": [tag for tag in said if said[tag]], "events": events}
                )
                expected |= {tag: each or set() for tag, each in said.items() if each is not True}
        send(project, *items)
        stored = {(each["tag"], each["start"]) for each in project.all("/annotations")[0]["events"]}
        assert stored == {(tag, start) for tag in expected for start in expected[tag]}
