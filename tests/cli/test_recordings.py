import zipfile
from pathlib import Path

import numpy as np
import soundfile

from earwitness.client.downloads import _paths
from tests.sounds import RATE, sound


def test_segments_are_cut_written_out_and_answered_by_their_file_names(run, server):
    Path("site").mkdir()
    Path("site/night.wav").write_bytes(sound(seconds=5))
    run("create nights")
    assert "no votes yet: 1 clip" in (said := run("upload nights site")) and "without" not in said
    assert run("cut nights --seconds 3 --json") == {"created": 2, "unchanged": 0}
    files = ["site/night.wav#t=0,3.wav", "site/night.wav#t=3,5.wav"]
    assert run("download nights --json") == {"to": "nights-audio", "files": files}
    whole = soundfile.read("site/night.wav")[0]
    assert np.array_equal(soundfile.read(f"nights-audio/{files[1]}")[0], whole[3 * RATE :])
    run("download nights site/night.wav#t=3.0,5 -o one.zip")
    with zipfile.ZipFile("one.zip") as archive:
        assert archive.read(*archive.namelist()) == Path("nights-audio", files[1]).read_bytes()
    Path("back.csv").write_text('clip,annotator,tags\n"night.wav#t=3,5.wav",ann,owl\n')
    assert run("import nights back.csv --json")["matches"]["matched"] == 1
    assert run("cut nights --seconds 3 --json") == {"created": 0, "unchanged": 2}


def test_a_name_cannot_lead_out_of_the_folder():
    names = {"/etc/a.wav": "etc/a.wav", r"C:\..\..\b.wav": "C_/b.wav", "../c.wav": "c.wav"}
    assert _paths([{"name": name, "audio": None} for name in names]) == names


def test_clips_are_searched_and_filtered(run, server):
    Path("few.csv").write_text(
        "clip,annotator,tags\nZed,a,owl\nZed,b,\nÉté,a,owl\nÉté,b,owl\nadam,a,\n", "utf-8"
    )
    run("create listed")
    run("import listed few.csv")
    assert [clip["name"] for clip in run("clips listed --only no-audio --json")] == ["adam", "Été", "Zed"]
    assert [clip["name"] for clip in run("clips listed --search ete --tag owl --json")] == ["Été"]
    assert "There are more" in run("clips listed --limit 2") and "No clip" in run(
        "clips listed --only no-votes"
    )
    assert "Ran consensus" in run("clips listed --only doubtful")
