"""The command that gets the public data, against made-up sources on a loopback server."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest

from benchmarks import data_folder, get_data
from benchmarks.data_conversions import SINGLE_CHOICE
from tests.support import public_data


class Archives(BaseHTTPRequestHandler):
    """Like GitHub, it redirects a request for an archive."""

    def do_GET(self):
        if not self.path.startswith("/moved"):
            self.send_response(302)
            self.send_header("Location", f"/moved{self.path}")
            self.end_headers()
            return
        body = self.server.archives.get(self.path.removeprefix("/moved"))
        self.send_response(200 if body else 404)
        self.end_headers()
        self.wfile.write(body or b"")


class Site(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Archives)
        self.archives = {}

    def publish(self, name, files, cut=None):
        source, data = get_data.SETS[name], io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            for path, content in files.items():
                archive.writestr(f"source-{source.commit}/{path}", content)
        self.archives[f"/{source.repository}/archive/{source.commit}.zip"] = data.getvalue()[:cut]

    def get(self, *names):
        get_data.main(["--server", f"http://127.0.0.1:{self.server_port}", "--only", *names])


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(data_folder, "SHARED", tmp_path / "shared")
    for module in (data_folder, get_data):
        monkeypatch.setattr(module, "DOWNLOADED", tmp_path / "data")
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def lines(path):
    return data_folder.find(path).read_text().splitlines()


def collection():
    tables = {"label.csv": "item,worker,label\n7,2,1\n", "truth.csv": "item,truth\n7,0\n"}
    return {f"data/{each}/{name}": text for each in SINGLE_CHOICE.values() for name, text in tables.items()}


def test_esc10(site):
    rows = [(9, "Frog", "1-70-A"), (4, "Barn owl", "1-70-A"), (9, "Barn owl", "1-70-A"), (4, "Frog", "5-8-A")]
    columns, workbook = ["Worker ID (anonymized)", "Worker\nprediction", "Recording"], io.BytesIO()
    pl.DataFrame(rows, columns, orient="row").write_excel(workbook, "Raw data")
    audio = {"02 - Frog/5-8-A.ogg": "c", "01 - Barn owl/4-9-B.ogg": "b", "01 - Barn owl/1-70-A.ogg": "a"}
    others = {"README.txt": "By us", "ESC-10-HumanClassification.xlsx": workbook.getvalue()}
    site.publish("esc10", audio | others)
    site.get("esc10")
    assert lines("esc10/gold.csv")[1:] == ["1-70-A.ogg,barn owl", "4-9-B.ogg,barn owl", "5-8-A.ogg,frog"]
    assert lines("esc10/clips.csv")[1:] == [
        "1-70-A.ogg,70,train",
        "4-9-B.ogg,9,validation",
        "5-8-A.ogg,8,test",
    ]
    assert lines("esc10/votes.csv")[1:] == [
        "1-70-A.ogg,w001,barn owl",
        "1-70-A.ogg,w000,barn owl",
        "5-8-A.ogg,w001,frog",
    ]
    assert lines("esc10/audio/4-9-B.ogg") == ["b"] and lines("esc10/CREDITS.txt") == ["By us"]


def test_sonyc(site):
    # The CRC-32 of h.wav is even, and that of b.wav is odd.
    table = [
        "audio_filename,annotator_id,1-1_owl_presence,1-X_other_presence,1-1_owl_proximity,1_bird_presence",
        "h.wav,5,0.0,1.0,-1,0",
        "b.wav,6,0.0,0.0,-1,1",
        "h.wav,-1,0.0,0.0,-1,0",
        "h.wav,0,1.0,0.0,far,1",
        "b.wav,0,1.0,0.0,far,1",
    ]
    site.publish("sonyc", {"annotations.csv": "\n".join(table)})
    site.get("sonyc")
    assert lines("sonyc/fine-votes.csv") == ["clip,annotator,owl", "h.wav,5,0", "b.wav,6,0"]
    assert lines("sonyc/coarse-votes.csv") == ["clip,annotator,bird", "h.wav,5,1", "b.wav,6,0"]
    assert lines("sonyc/fine-gold.csv") == ["clip,owl", "h.wav,1"]
    assert lines("sonyc/coarse-gold.csv") == ["clip,bird", "h.wav,1"]
    assert lines("sonyc/original-layout.csv") == [row for row in table if not row.startswith("b.wav")]


def test_music_features(site):
    files = {
        "music_genre_gold": "id,feature0,class\nfolk.1.mp3,-1.23456789,folk\n",
        "music_genre_test": "id,feature0,class\nsoul.1.mp3,0.500000,soul\n",
        "mturk_answers": "WorkerID,Input.song,Answer.pred_label\rZ,folk.1.mp3,soul\rA,folk.1.mp3,folk",
    }
    site.publish("music-features", {f"data/Music/{name}.csv": text for name, text in files.items()})
    site.get("music-features")
    assert lines("music-features/features.csv")[1:] == ["m0000,test,0.5", "m0001,train,-1.23457"]
    assert lines("music-features/gold.csv")[1:] == ["m0000,soul", "m0001,folk"]
    assert lines("music-features/votes.csv")[1:] == ["m0001,w00,soul", "m0001,w01,folk"]


def test_relations(site):
    times = "2020-01-02 03:04:05,2020-01-02 03:05:10"
    rows = [f"1,8,[causes],{times}", f"1,3,[none],{times}", f"1,8,[treats] [is_a],{times}"]
    # The CRC-32 of s1 is even, and that of s4 is odd.
    files = {
        "medical_raw.csv": "\n".join(["Sent_id,Work_id,judgement,start_time,end_time", *rows]),
        "medical_aggregated.csv": "Unit_Id,Annotation,Trusted_Judgment\n1,cause,-1\n4,cause,1\n1,treat,1\n",
    }
    site.publish("relations", files)
    site.get("relations")
    assert lines("relations/votes.csv")[1:] == [
        "s1,w000,,2020-01-02T03:05:10Z,65",
        "s1,w001,treats|is_a,2020-01-02T03:05:10Z,65",
    ]
    assert lines("relations/gold.csv")[1:] == ["s1,causes,0", "s1,treats,1"]


def test_a_failed_set_leaves_nothing_and_the_others_still_come(site, tmp_path, capsys):
    site.publish("relations", {"medical_raw.csv": "Sent_id"}, cut=40)
    site.publish("single-choice", collection())
    with pytest.raises(SystemExit, match="Still absent: sonyc, relations"):
        site.get("sonyc", "relations", "single-choice")
    assert "404" in capsys.readouterr().out
    assert {path.name for path in (tmp_path / "data").iterdir()} == {"README.md", "single-choice"}
    assert lines("single-choice/rte/votes.csv") == ["clip,annotator,tag", "7,2,1"]
    assert lines("single-choice/rte/gold.csv") == ["clip,tag", "7,0"]
    assert get_data.SETS["single-choice"].credit in lines("README.md")


def test_a_set_that_is_there_is_not_downloaded_again(site):
    site.publish("single-choice", collection())
    site.get("single-choice")
    site.archives.clear()
    site.get("single-choice")
    assert lines("single-choice/cf/gold.csv") == ["clip,tag", "7,0"]


def test_where_data_is_looked_for(site, tmp_path, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    with pytest.raises(pytest.skip.Exception, match=r"python -m benchmarks\.get_data"):
        public_data("sonyc")
    for folder in ("shared/data/sonyc", "data/sonyc"):
        (tmp_path / folder).mkdir(parents=True)
        assert public_data("sonyc") == tmp_path / folder
