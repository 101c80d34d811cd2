import io
import random
import zipfile
from hashlib import sha256

import numpy as np
import pytest

from earwitness.errors import NotFound
from earwitness.services import files
from tests.sounds import encode, sound


def statuses(items):
    return {item["name"]: item["status"] for item in items}


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def test_audio_is_kept_byte_for_byte(project):
    data = encode(np.zeros((44_100, 2)) + 0.1, 44_100, "FLAC")
    assert project.upload({"site 1/é.flac": data}) == [{"name": "site 1/é.flac", "status": "created"}]
    audio = project.get("/clips/site 1/é.flac")["audio"]
    assert (audio["duration"], audio["rate"], audio["channels"]) == (1, 44_100, 2)
    download = project.get("/audio/site 1/é.flac")
    assert (download.content, download.headers["content-type"]) == (data, "audio/flac")


def test_bad_files_are_rejected_by_name_and_the_others_stored(project):
    uploads = {"good.wav": sound(), "notes.wav": b"not audio", "empty.wav": encode(np.zeros(0))}
    items = project.upload(uploads | {"nan.wav": encode(np.full(800, np.nan), subtype="FLOAT")})
    assert [item["status"] for item in items] == ["created", "rejected", "rejected", "rejected"]
    assert "no samples" in items[2]["detail"] and "NaN" in items[3]["detail"]
    assert [clip["name"] for clip in project.all("/clips")] == ["good.wav"]


def test_different_audio_under_a_name_needs_replace(project):
    first, second = sound(seed=1), sound(seed=2)
    project.upload({"a.wav": first})
    assert statuses(project.upload({"a.wav": first})) == {"a.wav": "unchanged"}
    assert "replace=true" in project.upload({"a.wav": second})[0]["detail"]
    assert project.upload({"a.wav": b"broken"}, replace=True)[0]["status"] == "rejected"
    assert project.get("/audio/a.wav").content == first
    project.upload({"a.wav": second}, replace=True)
    assert project.get("/audio/a.wav").content == second


def test_two_files_with_one_name_in_a_request_do_not_overwrite_each_other(project):
    parts = [("files", ("a.wav", sound(seed=seed))) for seed in (1, 1, 2)]
    items = project.post("/clips", files=parts, params={"replace": True})["items"]
    assert [item["status"] for item in items] == ["created", "unchanged", "rejected"]
    assert project.get("/audio/a.wav").content == sound(seed=1)


@pytest.mark.parametrize(
    ("system", "packed"), [(3, "me\u0301sange.wav".encode()), (0, "mésange.wav".encode("cp437"))]
)
def test_votes_find_accented_names_in_a_zip_from_macos_or_windows(project, system, packed):
    entry = zipfile.ZipInfo("x" * len(packed))  # an ASCII name gets no UTF-8 flag, as those systems set none
    entry.create_system = system
    project.annotate(("mésange.wav", "x", []))
    project.upload({"audio.zip": zipped({entry: sound()}).replace(entry.filename.encode(), packed)})
    (clip,) = project.all("/clips")
    assert clip["name"] == "mésange.wav" and clip["audio"]


def test_a_zip_keeps_its_folders_in_the_names(project):
    members = {
        "n/a.wav": sound(seed=1),
        "s/a.wav": sound(seed=2),
        "__MACOSX/n/._a.wav": b"",
        "n/list.txt": b"x",
    }
    items = project.upload({"audio.zip": zipped(members)})
    assert statuses(items) == {"n/a.wav": "created", "s/a.wav": "created", "n/list.txt": "rejected"}
    assert "damaged" in project.upload({"cut.zip": zipped(members)[:200]})[0]["detail"]


@pytest.mark.parametrize("voted", [[], ["002.wav"], ["site1/002.wav"]])
@pytest.mark.parametrize("first", range(4))
def test_a_folder_and_its_zips_are_one_recording(project, first, voted):
    ways = [{"site1/002.wav": sound()}]
    ways += [{"all.zip": zipped({f"{top}002.wav": sound()})} for top in ("site1/", "", "./")]
    assert project.upload(ways[first])[0]["status"] == "created"
    for clip in voted:
        project.annotate((clip, "x", []))
    assert {project.upload(way)[0]["status"] for way in ways} == {"unchanged"}
    assert list(described(project).values()) == [(len(voted), True, None)]


def test_zips_that_were_made_inside_their_folders_are_told_apart(project):
    zips = {f"site{site}.zip": zipped({"002.wav": sound(seed=site)}) for site in (1, 2)}
    assert [item["status"] for item in project.upload(zips)] == ["created", "rejected"]
    project.annotate(("site1/002.wav", "x", []), ("site2/002.wav", "x", []))
    project.upload(zips)
    for site in (1, 2):
        assert project.get(f"/audio/site{site}/002.wav").content == sound(seed=site)


def test_a_zip_in_a_folder_keeps_that_folder(project):
    assert project.upload({"site1/day.zip": zipped({"a.wav": sound()})})[0]["name"] == "site1/a.wav"


@pytest.mark.parametrize("votes_first", [True, False])
def test_votes_find_the_only_recording_with_their_file_name(project, votes_first):
    steps = [
        lambda: project.annotate(("a.wav", "x", [])),
        lambda: project.upload({"north/a.wav": sound(seed=1)}),
    ]
    for step in steps if votes_first else reversed(steps):
        step()
    project.patch("/clips", {"clips": [{"name": "north/a.wav", "split": "test"}]})
    (clip,) = project.all("/clips")
    assert (clip["name"], clip["audio"]["name"], clip["split"]) == ("a.wav", "north/a.wav", "test")
    assert project.get()["counts"]["clips"] == 1

    project.upload({"south/a.wav": sound(seed=2)})
    assert project.get("/clips/a.wav")["audio"] is None
    project.delete("/clips/north/a.wav")
    assert project.get("/audio/a.wav").content == sound(seed=2)
    project.delete("/clips/a.wav")
    assert project.all("/clips") == []


def test_a_clip_in_another_folder_does_not_borrow_its_namesakes_audio(project):
    project.upload({"north/a.wav": sound()})
    project.annotate(("south/a.wav", "x", []), ("north/a.wav", "x", []))
    assert "no audio" in project.get("/audio/south/a.wav", 404)["detail"]


def described(project):
    clips = project.all("/clips")
    assert project.get()["counts"]["clips"] == len(clips)
    return {clip["name"]: (clip["annotations"], bool(clip["audio"]), clip["split"]) for clip in clips}


def test_a_clip_keeps_the_audio_that_it_borrows_through_edits(project):
    project.annotate(("a.wav", "x", []))
    project.upload({"site/a.wav": sound(), "zip/site/a.wav": sound()})
    for name, split in (("a.wav", "train"), ("site/a.wav", "test"), ("fold/a.wav", "validation")):
        project.patch("/clips", {"clips": [{"name": name, "split": split}]})
    assert described(project)["a.wav"] == (1, True, "test")
    project.patch("/clips/a.wav", {"name": "b.wav"})
    assert described(project)["b.wav"] == (1, True, "test") and "site/a.wav" not in described(project)


@pytest.mark.parametrize(("old", "new"), [("park", "Park.wav"), ("Park.wav", "park")])
def test_renaming_joins_votes_to_audio_with_another_name(project, old, new):
    project.annotate(("park", "x", []), ("both.wav", "x", []))
    project.upload({"Park.wav": sound(), "both.wav": sound(seed=1)})
    project.patch(f"/clips/{old}", {"name": "both.wav"}, 409)
    project.patch(f"/clips/{old}", {"name": new})
    assert described(project) == {new: (1, True, None), "both.wav": (1, True, None)}


def test_deleting_a_clip_spares_a_namesake_in_another_folder(project):
    project.upload({"south/a.wav": sound()})
    project.annotate(("north/a.wav", "x", []))
    project.delete("/clips/north/a.wav")
    assert described(project) == {"south/a.wav": (0, True, None)}


def test_splits_and_groups_are_set_kept_and_cleared(project):
    project.patch("/clips", {"clips": [{"name": "a", "split": "train", "group": 12}, {"name": "b"}]})
    project.patch("/clips", {"clips": [{"name": "a", "split": "test"}]})
    assert (project.get("/clips/a")["split"], project.get("/clips/a")["group"]) == ("test", "12")
    changed = project.patch("/clips/a", {"name": "c", "split": None})
    assert (changed["name"], changed["split"], changed["group"]) == ("c", None, "12")
    project.patch("/clips/c", {"name": "b"}, 409)
    assert (
        "'validation'" in project.patch("/clips", {"clips": [{"name": "b", "split": "dev"}]}, 422)["detail"]
    )


def test_deleting_a_project_removes_its_audio_but_spares_what_another_shares(api, project):
    own, common, other = sound(seed=901), sound(seed=902), api.project()
    project.upload({"own.wav": own, "common.wav": common})
    other.upload({"same.wav": common})
    files.collect(api.backend)
    assert project.get("/audio/own.wav").content == own
    project.delete()
    files.collect(api.backend)
    assert other.get("/audio/same.wav").content == common
    with pytest.raises(NotFound):
        api.backend.storage.read(sha256(own).hexdigest())


def test_a_file_that_is_being_uploaded_is_not_collected(api):
    with files.staging(api.backend) as staged:
        key = staged.put(io.BytesIO(b"on its way"))
        files.collect(api.backend)
        assert api.backend.storage.read(key) == b"on its way"
    files.collect(api.backend)
    with pytest.raises(NotFound):
        api.backend.storage.read(key)


def test_the_count_of_clips_follows_the_list_through_any_changes(project):
    rng, names = random.Random(0), ["a.wav", "north/a.wav", "south/a.wav", "b.wav", "north/b.wav"]

    def attempt(method, path, **options):
        assert project.http.request(method, project.prefix + path, **options).status_code < 500

    changes = [
        lambda name: project.annotate((name, "x", [])),
        lambda name: project.upload({name: sound()}),
        lambda name: project.post("/gold", {"labels": [{"clip": name, "tags": []}]}),
        lambda name: attempt("DELETE", f"/clips/{name}"),
        lambda name: attempt("DELETE", f"/gold/{name}"),
        lambda name: attempt("DELETE", "/annotators/x"),
        lambda name: attempt("PATCH", f"/clips/{name}", json={"name": rng.choice(names)}),
    ]
    lent = 0
    for _ in range(80):
        rng.choice(changes)(rng.choice(names))
        clips = project.all("/clips")
        assert project.get()["counts"]["clips"] == len(clips)
        assert project.get()["counts"]["annotations"] == sum(clip["annotations"] for clip in clips)
        lent += any(clip["audio"] and clip["audio"]["name"] != clip["name"] for clip in clips)
    assert lent


def test_a_lender_is_listed_only_while_it_has_answers(project):
    project.upload({"north/a.wav": sound()})
    project.annotate(("a.wav", "x", []), ("north/a.wav", "y", []))
    assert project.get()["counts"]["clips"] == 2
    project.delete("/annotators/y")
    assert [clip["name"] for clip in project.all("/clips")] == ["a.wav"]
    assert project.get()["counts"]["clips"] == 1


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("dawn.wav", "site1/Dawn.wav"),
        ("dusk", "dusk.wav"),
        ("dsuk.wav", "dusk.wav"),
        ("%", None),
        ("noon", None),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(project, typed, meant):
    project.annotate(("site1/Dawn.wav", "x", []), ("dusk.wav", "x", []))
    detail = project.get("/annotations", 404, clip=typed)["detail"]
    assert detail.endswith(f"Did you mean {meant!r}?" if meant else f"named {typed!r}.")
