import io
import zipfile

import pytest

from earwitness.client import Client, FilesRejected, uploads
from earwitness.errors import InvalidInput
from tests.sounds import sound


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def statuses(items):
    return {item["name"]: item["status"] for item in items}


def partly(project, recordings):
    with pytest.raises(FilesRejected, match=r"The first is .*\.wav") as raised:
        project.clips.upload(recordings)
    return statuses(raised.value.files)


def pack(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def vote(project, *clips):
    project.annotations.add([{"clip": clip, "annotator": "a", "tags": []} for clip in clips])


def audio(project, clip):
    project.clips.download(clip, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("top", ["audio/", "", "./"])
def test_a_folder_and_its_zip_are_the_same_audio(project, tmp_path, top):
    files = {"north/a.wav": sound(seed=1), "south/a.WAV": sound(seed=2), "text.wav": b"hello"}
    files |= {"notes.txt": b"hello", ".hidden/b.wav": sound(), "__MACOSX/._a.wav": b"?"}
    assert partly(project, write(tmp_path / "audio", files)) == {
        "audio/north/a.wav": "created",
        "audio/south/a.WAV": "created",
        "audio/text.wav": "rejected",
        "audio/notes.txt": "skipped",
    }
    again = partly(project, pack(tmp_path / "all.zip", {top + name: data for name, data in files.items()}))
    assert sorted(again.values()) == ["rejected", "skipped", "unchanged", "unchanged"]
    assert project.get()["counts"]["clips"] == 2


@pytest.mark.parametrize(
    ("inside", "typed"), [("", "site1"), ("", "./site1/"), ("site1", "."), ("site1/empty", "..")]
)
def test_a_folder_keeps_its_name_however_it_is_typed(project, tmp_path, monkeypatch, inside, typed):
    (write(tmp_path / ".data/site1", {"002.wav": sound()}) / "empty").mkdir()
    monkeypatch.chdir(tmp_path / ".data" / inside)
    assert statuses(project.clips.upload(typed)) == {"site1/002.wav": "created"}


def test_each_sites_votes_get_that_sites_audio(project, tmp_path):
    vote(project, "site1/002.wav", "site2/002.wav")
    for site in (1, 2):
        project.clips.upload(write(tmp_path / f"site{site}", {"002.wav": sound(seed=site)}))
    assert [audio(project, f"site{site}/002.wav") for site in (1, 2)] == [sound(seed=1), sound(seed=2)]


def test_a_folder_that_is_stored_without_its_name_is_not_stored_again(project, tmp_path):
    files = {"a.wav": sound(seed=1), "north/b.wav": sound(seed=2)}
    project.clips.upload(files)
    vote(project, *files)
    folder = write(tmp_path / "audio", files)
    assert set(statuses(project.clips.upload(folder, replace=True)).values()) == {"unchanged"}
    write(folder, {"a.wav": sound(seed=3)})
    with pytest.raises(FilesRejected, match=r"whether this replaces 'a.wav'.*audio/\*"):
        project.clips.upload(folder, replace=True)
    project.clips.upload(folder.glob("*"), replace=True)
    assert audio(project, "a.wav") == sound(seed=3) and len(project.clips.list()) == 2


def test_an_upload_that_broke_off_sends_only_the_rest(server, project, tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "BATCH_FILES", 1)
    monkeypatch.setattr(uploads, "REQUESTS_AT_ONCE", 1)
    write(tmp_path, {f"site/{number:02}.wav": sound(seconds=0.02, seed=number) for number in range(20)})
    project.annotations.add([{"clip": "00.wav", "annotator": "a", "tags": []}])  # listed under this name

    def interrupt(progress):
        if progress.done >= 3:
            raise KeyboardInterrupt

    with Client(server.url, progress=interrupt) as client, pytest.raises(KeyboardInterrupt):
        client.project(project.name).clips.upload(tmp_path)
    server.requests.clear()
    assert len(project.clips.upload(tmp_path)) == project.get()["counts"]["clips"] == 20
    assert 0 < sum(method == "POST" for method, _ in server.requests) <= 17
    server.requests.clear()
    assert set(statuses(project.clips.upload(tmp_path)).values()) == {"unchanged"}
    assert [method for method, _ in server.requests] == ["GET"]


def test_changed_audio_needs_replace(project):
    project.clips.upload({"a.wav": sound(seed=1)})
    assert partly(project, {"a.wav": sound(seed=2)}) == {"a.wav": "rejected"}
    assert statuses(project.clips.upload({"a.wav": sound(seed=2)}, replace=True)) == {"a.wav": "created"}


def test_two_files_never_share_a_name(project, tmp_path):
    write(tmp_path, {"north/a.wav": sound(seed=1), "south/a.wav": sound(seed=2)})
    with pytest.raises(InvalidInput, match=r"north.*south"):
        project.clips.upload([tmp_path / "north/a.wav", tmp_path / "south/a.wav"], replace=True)
    assert project.clips.list() == []


def test_what_cannot_be_read_is_rejected_by_name(project, tmp_path):
    folder = write(tmp_path / "audio", {"good.wav": sound(), "line\nbreak.wav": sound()})
    (folder / "gone.wav").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("damaged.wav", b"original")
    (tmp_path / "more.zip").write_bytes(
        (tmp_path / "more.zip").read_bytes().replace(b"original", b"tampered")
    )
    found = partly(project, [folder, tmp_path / "more.zip"])
    assert found == {"audio/good.wav": "created"} | dict.fromkeys(
        ["damaged.wav", "audio/gone.wav", "audio/line\nbreak.wav"], "rejected"
    )


@pytest.mark.parametrize("names", [("audio/site/a.wav", "site/a.wav"), ("site/a.wav", "audio/site/a.wav")])
def test_the_same_audio_under_another_top_folder_is_not_stored_twice(project, names):
    project.annotations.add([{"clip": "a.wav", "annotator": "a", "tags": []}])
    assert [project.clips.upload({name: sound()})[0]["status"] for name in names] == ["created", "unchanged"]
    assert project.clips.matches()["matched"] == 1
    assert project.clips.upload({"other/a.wav": sound()})[0]["status"] == "created"


def test_a_copy_is_stored_where_votes_wait_for_it(project):
    project.annotations.add([{"clip": clip, "annotator": "a", "tags": []} for clip in ("a.wav", "x/a.wav")])
    project.clips.upload({"a.wav": sound()})
    project.clips.upload({"x/a.wav": sound()})
    assert project.clips.matches()["matched"] == 2


def test_zips_that_were_made_inside_their_folders_go_to_their_own_votes(project, tmp_path):
    zips = [pack(tmp_path / f"site{site}.zip", {"002.wav": sound(seed=site)}) for site in (1, 2)]
    with pytest.raises(InvalidInput, match="both be named"):
        project.clips.upload(zips)
    vote(project, "site1/002.wav", "site2/002.wav")
    project.clips.upload(zips)
    assert [audio(project, f"site{site}/002.wav") for site in (1, 2)] == [sound(seed=1), sound(seed=2)]
