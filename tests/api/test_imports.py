import json

import pytest

from tests.service import TAGS
from tests.sounds import sound
from tests.support import public_data, shared

VOTES = "clip,annotator,tags\na.wav,ann,siren|music\na.wav,bo,\nb.wav,ann,dog barking\n"
SAMPLES = (
    *("list.csv", "long.csv", "long-with-value.tsv", "wide.csv", "wide-ticks.csv", "mats.yaml"),
    *("label-studio.json", "label-studio.csv", "zooniverse.csv", "mturk.csv"),
)


def send(project, data, **options):
    return project.run("/imports", files={"file": ("votes", data)}, data=options)


def refusal(project, data, **options):
    job = project.wait(project.post("/imports", expect=202, files={"file": ("votes", data)}, data=options))
    assert job["status"] == "failed"
    return job["error"]["status"], job["error"]["detail"]


def counts(result):
    return result["created"], result["updated"], result["unchanged"]


def answers(items):
    return sorted((a["clip"], a["annotator"], sorted(a["tags"]), sorted(a["asked"])) for a in items)


def everything(project):
    return [project.get(path) for path in ("", "/annotations", "/gold", "/clips", "/annotators")]


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_imports_with_no_options(api, name):
    project = api.project(["dog barking", "siren", "footsteps", "music"])
    data = shared(f"samples/{name}").read_bytes()
    assert counts(send(project, data)) == (7, 0, 0)
    expected = json.loads(shared("samples/expected.json").read_bytes())["annotations"]
    assert answers(project.all("/annotations")) == answers(expected)
    assert counts(send(project, data)) == (0, 0, 7)


def test_sonyc_brings_its_tags_gold_and_splits(api):
    project, data = api.project([]), public_data("sonyc/original-layout.csv").read_bytes()
    result = send(project, data, tag_columns=["1_engine*", "8_dog*"])
    assert result["tags_added"] == project.get()["tags"] == ["1_engine", "8_dog"]
    assert result["gold"]["created"] == len(project.all("/gold")) > 0
    assert result["clips"]["described"] == project.get()["counts"]["clips"]
    assert "validation" in {clip["split"] for clip in project.all("/clips")}


def test_a_repeat_leaves_the_consensus_fresh(project):
    data = "clip,annotator,tags,split\na.wav,ann,siren,test\na.wav,bo,,test\n"
    send(project, data)
    project.run("/consensus", {"method": "majority"})
    again = send(project, data)
    assert (counts(again), again["clips"]["updated"]) == ((0, 0, 2), 0)
    assert project.get("/labels")["stale"] is False


def test_a_dry_run_tells_what_the_real_run_does_and_stores_nothing(api):
    project = api.project([])
    project.upload({"site/a.wav": sound(), "B.wav": sound(seed=1)})
    before = everything(project)
    dry = send(project, VOTES, dry_run=True)
    assert everything(project) == before
    assert (counts(dry), dry["report"]["layout"], dry["matches"]["matched"]) == ((3, 0, 0), "list", 1)
    assert {**send(project, VOTES), "import": None} == {**dry, "dry_run": False}


def test_conflicts_fail_by_default_and_show_in_a_dry_run(project):
    send(project, VOTES)
    before, changed = everything(project), "clip,annotator,tags\nc.wav,cy,music\na.wav,ann,music\n"
    status, detail = refusal(project, changed)
    assert status == 409
    assert "change 1 stored votes, such as the yes to 'siren' on 'a.wav' by 'ann'" in detail
    dry = send(project, changed, dry_run=True)
    assert (counts(dry), dry["conflicts"]) == ((1, 1, 0), 1)
    assert dry["conflict_examples"] == [{"clip": "a.wav", "annotator": "ann", "tag": "siren", "stored": True}]
    assert everything(project) == before

    assert counts(send(project, changed, on_conflict="keep")) == (1, 0, 1)
    assert project.all("/annotations", annotator="ann")[0]["tags"] == ["siren", "music"]
    assert counts(send(project, changed, on_conflict="replace")) == (0, 1, 1)
    assert project.all("/annotations", annotator="ann")[0]["tags"] == ["music"]


def test_a_conflict_in_the_gold_takes_back_the_votes_and_tags(project):
    send(project, "clip,tags\na.wav,siren\n", kind="gold")
    before = everything(project)
    data = (
        "audio_filename,annotator_id,sensor_id,siren_presence,wind_presence\nb.wav,5,1,1,0\na.wav,0,1,0,1\n"
    )
    assert "1 stored gold labels" in refusal(project, data, create_tags=True)[1]
    assert everything(project) == before


def test_new_tags_need_asking_for_once_the_project_has_some(project):
    data = "clip,annotator,tags\na.wav,bo,music\na.wav,ann,sirren\n"
    status, detail = refusal(project, data)
    assert status == 422
    assert "Row 3: Unknown tag 'sirren'. Did you mean 'siren'?" in detail
    assert "create_tags" in detail
    assert send(project, data, create_tags=True)["tags_added"] == ["sirren"]
    assert project.get()["tags"] == [*TAGS, "sirren"]


def test_only_a_table_of_clips_changes_a_stored_split_by_default(project):
    def stored():
        return [(clip["split"], clip["group"]) for clip in project.all("/clips")]

    assert send(project, "clip,split\na.wav,test\n", kind="clips")["clips"]["updated"] == 1
    beside = send(project, "clip,annotator,tags,split,group\na.wav,ann,siren,train,park\n")
    assert (beside["clips"], stored()) == ({"described": 1, "updated": 1, "kept": 1}, [("test", "park")])
    send(project, "clip,split,group\na.wav,train,\n", kind="clips", on_conflict="keep")
    assert stored() == [("test", "park")]
    send(project, "clip,split,group\na.wav,train,\n", kind="clips")
    assert stored() == [("train", "park")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("one,two\n1,2\n", "clip_column"),
        ("clip,annotator,siren\na.wav,ann,1\nb.wav,ann,maybe\n", "Row 3"),
    ],
)
def test_a_bad_file_fails_its_job_with_the_cause(project, data, cause):
    status, detail = refusal(project, data)
    assert status == 422
    assert cause in detail
    assert project.get()["counts"]["clips"] == 0


@pytest.mark.parametrize(
    "options", [{"on_conflict": "merge"}, {"dryrun": "true"}, {"encoding": "klingon"}, {"sheet": "a\0"}]
)
def test_bad_options_are_refused_at_once(project, options):
    problem = project.post("/imports", expect=422, files={"file": ("votes", VOTES)}, data=options)
    assert next(iter(options)) in problem["detail"]


def test_unmatched_names_get_their_likely_cause(project):
    voted = [
        "fine.wav",
        "lent.wav",
        "bare",
        "other.mp3",
        "CASE.wav",
        "two words.wav",
        "both.wav",
        "x/lost.wav",
    ]
    project.annotate(*((clip, "ann", []) for clip in [*voted, "y/lost.wav"]))
    assert project.get("/matches")["votes_without_audio"]["causes"][0]["count"] == 9
    heard = ["fine.wav", "x/lent.wav", "bare.wav", "x/other.wav", "case.wav", "two_words.wav", "y/lost.wav"]
    project.upload(
        dict.fromkeys([*heard, "x/both.wav", "extra.wav"], sound()) | {"y/both.wav": sound(seed=1)}
    )

    def causes(side):
        assert side["count"] == sum(cause["count"] for cause in side["causes"])
        return {c["cause"]: [(e["name"], e["similar"]) for e in c["examples"]] for c in side["causes"]}

    found = project.get("/matches")
    assert found["matched"] == 3
    assert causes(found["votes_without_audio"]) == {
        "missing-extension": [("bare", "bare.wav")],
        "different-extension": [("other.mp3", "x/other.wav")],
        "letter-case": [("CASE.wav", "case.wav")],
        "spelling": [("two words.wav", "two_words.wav")],
        "shared-file-name": [("both.wav", "x/both.wav")],
        "no-similar-name": [("x/lost.wav", None)],
    }
    audio = causes(found["audio_without_votes"])
    assert audio["shared-file-name"] == [("x/both.wav", "both.wav"), ("y/both.wav", "both.wav")]
    assert audio["no-similar-name"] == [("extra.wav", None)]


def test_a_file_large_enough_for_the_bulk_statements(project):
    def votes(tags):
        return "clip,annotator,tags\n" + "".join(f'"é ""{n}"".wav",{n % 7},{tags(n)}\n' for n in range(600))

    project.upload({"site/last.wav": sound()})
    assert counts(send(project, votes(lambda n: TAGS[n % 3]) + "last.wav,0,\n")) == (601, 0, 0)
    result = send(project, votes(lambda n: "siren"), on_conflict="replace")
    assert (counts(result), result["conflicts"], result["matches"]["matched"]) == ((0, 400, 200), 800, 1)
    stored = {row["clip"]: (row["annotator"], row["tags"]) for row in project.all("/annotations")}
    assert stored == {f'é "{n}".wav': (str(n % 7), ["siren"]) for n in range(600)} | {"last.wav": ("0", [])}
