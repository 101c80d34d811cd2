import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earwitness.services.votes.write_batching import WriteBatcher
from tests.service import TAGS


def stored(project):
    return {
        (row["clip"], row["annotator"]): (row["tags"], row["asked"]) for row in project.all("/annotations")
    }


def test_an_answer_holds_yes_no_and_not_asked(project):
    counts = project.annotate(("a", "x", []), ("a", "y", ["DOG_barking"], ["dog barking", "music"]))
    assert counts == {"created": 2, "updated": 0, "unchanged": 0}
    assert stored(project) == {
        ("a", "x"): ([], TAGS),
        ("a", "y"): (["dog barking"], ["dog barking", "music"]),
    }
    assert project.get()["counts"] == {"clips": 1, "annotators": 2, "annotations": 2}


def test_names_are_text_and_may_hold_slashes(project):
    names = ["007", "7", "NA", "team/a?b#c%"]
    project.annotate(*[("site/1.wav", name, []) for name in names], ("site/1.wav", 7, ["siren"]))
    assert sorted(item["name"] for item in project.all("/annotators", limit=3)) == names
    assert project.get("/annotators/team/a%3Fb%23c%25")["annotations"] == 1
    assert project.all("/annotations", annotator="7")[0]["tags"] == ["siren"]
    assert project.get("/clips/site/1.wav")["annotations"] == 4


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (("b", "x", ["sirn"]), "Item 1: Unknown tag 'sirn'. Did you mean 'siren'?"),
        ((" ", "x", []), "clip name is empty"),
        (("b", "", []), "annotator name is empty"),
        (("b", "x", ["siren"], ["music"]), "'siren' is in `tags`"),
        (("b", "x", "siren"), "annotations[1].tags"),
    ],
)
def test_a_batch_is_stored_whole_or_not_at_all(project, bad, cause):
    assert cause in project.annotate(("a", "x", []), bad, expect=422)["detail"]
    assert project.get()["counts"] == {"clips": 0, "annotators": 0, "annotations": 0}


def test_a_single_choice_answer_has_exactly_one_tag(api):
    project = api.project(choice="single")
    for tags in ([], ["siren", "music"]):
        assert "exactly one" in project.annotate(("a", "x", tags), expect=422)["detail"]
    project.annotate(("a", "x", ["siren"]))
    project.annotate(("a", "x", ["music"], ["music"]))
    assert stored(project) == {("a", "x"): (["music"], TAGS)}


subsets = st.sets(st.sampled_from(TAGS))
answers = st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), subsets, st.none() | subsets)


@given(st.lists(st.lists(answers, max_size=5), min_size=1, max_size=3))
def test_batches_end_as_if_their_answers_came_one_by_one(api, batches):
    project, expected = api.project(), {}
    for batch in batches:
        sent = [
            (clip, who, sorted(yes), sorted(asked | yes) if asked else None)
            for clip, who, yes, asked in batch
        ]
        project.annotate(*sent)
        for clip, who, yes, asked in sent:
            votes = expected.setdefault((clip, who), {} if asked else dict.fromkeys(TAGS, False))
            votes.update({tag: tag in yes for tag in asked or [*votes, *yes]})
    assert stored(project) == {
        pair: ([tag for tag in TAGS if votes.get(tag)], [tag for tag in TAGS if tag in votes])
        for pair, votes in expected.items()
    }
    again = project.annotate(*sent)
    assert again["created"] == again["updated"] == 0


def test_many_tags_keep_their_places(api):
    tags = [f"species {number}" for number in range(300)]
    project = api.project(tags)
    project.annotate(("a", "x", tags[7::8]), ("b", "x", [tags[0]], tags[:9]))
    assert stored(project) == {("a", "x"): (tags[7::8], tags), ("b", "x"): ([tags[0]], tags[:9])}


def test_pages_hold_every_answer_once(project):
    sent = [(f"clip {clip}", f"person {who}") for clip in range(9) for who in range(4)]
    project.annotate(*[(*pair, []) for pair in sent])
    assert sorted((row["clip"], row["annotator"]) for row in project.all("/annotations", limit=5)) == sent
    assert len(project.all("/annotations", limit=2, annotator="person 1")) == 9
    assert len(project.all("/annotations", limit=3, clip="clip 1")) == 4
    assert "cursor" in project.get("/annotations", 422, cursor="nonsense")["detail"]
    project.get("/annotations", 422, limit=10_001)


def test_concurrent_writers_lose_nothing(api):
    tags = [f"tag {number}" for number in range(24)]
    project = api.project(tags)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda tag: project.annotate(("a", "x", [tag], [tag]), (tag, "x", [])), tags))
    assert stored(project)["a", "x"] == (tags, tags)
    assert project.get()["counts"] == {"clips": 25, "annotators": 1, "annotations": 25}


def test_batches_that_wait_together_each_get_their_own_counts_or_error(project):
    project.annotate(("old", "x", []), ("old", "y", []))
    batches = [
        [("a", "x", []), ("a", "x", ["siren"])],
        [("old", "x", ["music"]), ("b", "x", [])],
        [("old", "y", [])],
        [("b", "x", [])],
        [("c", "x", []), ("c", "y", ["unknown"])],
        [("d", "x", [])],
    ]
    batcher, name = WriteBatcher(project.backend), project.get()["name"]

    async def send_together():
        records = [
            [dict(zip(("clip", "annotator", "tags"), row, strict=True)) for row in rows] for rows in batches
        ]
        return await asyncio.gather(*(batcher.store(name, each) for each in records), return_exceptions=True)

    *good, bad, last = asyncio.run(send_together())
    assert [tuple(each.values()) for each in (*good, last)] == [
        (1, 0, 0),
        (1, 1, 0),
        (0, 0, 1),
        (0, 0, 1),
        (1, 0, 0),
    ]
    assert str(bad).startswith("Item 1: Unknown tag")
    assert {clip for clip, _ in stored(project)} == {"old", "a", "b", "d"}


def test_deleting_an_answer_a_clip_or_an_annotator_keeps_the_counts_true(project):
    project.annotate(*[(clip, who, []) for clip in "abc" for who in "xyz"])
    project.delete("/annotations", clip="a", annotator="x")
    project.delete("/annotations", 404, clip="a", annotator="x")
    project.delete("/clips/b")
    project.patch("/annotators/y", {"name": "z"}, 409)
    project.patch("/annotators/y", {"name": "w"})
    project.delete("/annotators/z")
    assert set(stored(project)) == {("a", "w"), ("c", "x"), ("c", "w")}
    assert project.get()["counts"] == {"clips": 2, "annotators": 2, "annotations": 3}


def test_gold_is_stored_updated_and_deleted(project):
    project.post("/gold", {"labels": [{"clip": "s/a", "tags": ["siren"], "asked": ["siren"]}]})
    assert (
        project.post("/gold", {"labels": [{"clip": "s/a", "tags": [], "asked": ["music"]}]})["updated"] == 1
    )
    expected = {"clip": "s/a", "tags": ["siren"], "asked": ["siren", "music"]}
    assert project.all("/gold") == [project.get("/gold/s/a")] == [expected]
    project.delete("/gold/s/a")
    assert project.all("/gold") == []
