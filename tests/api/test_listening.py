"""A table of hits, with the table of who listened beside it."""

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
