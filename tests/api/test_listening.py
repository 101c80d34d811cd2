"""A table of hits, with the table of who listened beside it."""

from tests.formats.test_containers import zipped
from tests.sounds import sound

HITS = "filename,annotator,label\na.wav,ann,siren\na.wav,bo,siren\nb.wav,ann,music\n"
STATUS = "filename,ann,bo\na.wav,FINISHED,FINISHED\nb.wav,FINISHED,FINISHED\nc.wav,FINISHED,CREATED\n"


def test_those_who_listened_and_marked_nothing_said_no(project):
    files = {"file": ("hits.csv", HITS), "listened": ("status.csv", STATUS)}
    assert project.run("/imports", files=files)["created"] == 5
    found = {(each["clip"], each["annotator"]): each["tags"] for each in project.all("/annotations")}
    assert found["b.wav", "bo"] == found["c.wav", "ann"] == [] and ("c.wav", "bo") not in found
    assert project.run("/imports", files=files)["unchanged"] == 5


def test_a_project_of_segments_takes_one_more_part_of_a_recording(project):
    header = "file,start,end,annotator,tag,present\n"
    for rows in ("a.wav,0,3,ann,siren,1\na.wav,3,6,ann,siren,0\n", "a.wav,6.0,9.0,ann,siren,1\n"):
        project.run("/imports", files={"file": ("votes.csv", header + rows)})
    assert [each["clip"][5:] for each in project.all("/annotations")] == ["#t=0,3", "#t=3,6", "#t=6,9"]


def test_label_files_find_their_recordings_and_keep_within_them(project):
    project.upload({"site/r1.wav": sound(seconds=0.5)})

    def send(name, text, **data):
        files = {"file": ("marks.zip", zipped({f"ann/{name}": text, "bo/r1.txt": ""}))}
        return project.wait(project.post("/imports", expect=202, files=files, data=data))

    assert "Row 2 of 'ann/r1.txt'" in send("r1.txt", "0.1\t0.3\tsiren\n7\t9\tsiren\n")["error"]["detail"]
    assert "Row 1 of 'ann/r1.txt': Unknown tag" in send("r1.txt", "0.1\t0.3\tsirren\n")["error"]["detail"]
    assert "Unknown recording 'r2'" in send("r2.txt", "")["error"]["detail"]
    assert send("r1.Table.1.selections.txt", "0.25\t0.5\tsiren\n")["result"]["created"] == 2
    found = {(each["clip"], each["annotator"]): each["events"] for each in project.all("/annotations")}
    assert found == {("r1.wav", "ann"): [{"start": 0.25, "end": 0.5, "tag": "siren"}], ("r1.wav", "bo"): []}
    assert send("r2.txt", "", audio_later=True)["result"]["created"] == 1


def test_label_files_that_come_first_find_their_audio_when_it_is_uploaded(project):
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tAnnotation\n"
    tables = {
        f"{who}/{name}.Table.1.selections.txt": header
        + "1\tSpectrogram 1\t1\t0.1\t0.3\tsiren\n" * (name == "r1")
        for who in ("ann", "bo")
        for name in ("r1", "r2.v2", "r3")
    }
    files = {"file": ("marks.zip", zipped(tables))}
    project.run("/imports", files=files)
    project.post(
        "/gold", {"labels": [{"clip": name, "events": []} for name in ("r1#t=0.3,0.5", "r4#t=0,0.2")]}
    )
    names = ("site/r1.wav", "r2.v2.WAV", "r3.wav", "r3.flac", "r4.wav")
    project.upload({name: sound(seconds=0.5, seed=seed) for seed, name in enumerate(names)})
    heard = {clip["name"]: bool(clip["audio"]) for clip in project.all("/clips")}
    assert heard.pop("r3") is False and all(heard.values())  # which of the two it is cannot be told
    assert {"r1.wav", "r2.v2.WAV", "r1.wav#t=0.3,0.5", "r4.wav#t=0,0.2"} <= heard.keys()
    assert project.all("/annotations", clip="r1.wav")[0]["events"]
    project.delete("/clips/r3.flac")
    assert project.run("/imports", files=files)["unchanged"] == 6
