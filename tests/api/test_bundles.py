import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet
import pytest
import soundfile

from earwitness.mentions import Mentions
from earwitness.services.transfer.bundle import labels as label_tables
from earwitness.services.transfer.bundle import votes as vote_tables
from tests.api.test_addresses import as_released
from tests.api.test_archives import restore
from tests.api.test_exports import download
from tests.api.test_models import table as vector_table
from tests.api.test_pseudonyms import key_of
from tests.linking import invite
from tests.service import TAGS
from tests.sounds import RATE, simulate, sound, wave

ODD = ["007", "NA", "a/b", "../x", "=1+1", "Żółw 鳥.wav", "case.wav", "CASE.wav", "null", "1e5"]
SECRETS = ["careful", "ottoline", "zebedee", "quaintance", "example.org", "bartholomew", "mortimer"]
LOAD = """
import json, socket, sys
def refuse(*_): raise SystemExit("It used the network.")
socket.socket.connect = socket.getaddrinfo = refuse
import datasets
found = []
for folder, config in json.loads(sys.argv[1]):
    found.append({})
    for split, rows in datasets.load_dataset(folder, config).items():
        if "audio" in rows.features:
            assert isinstance(rows.features["audio"], datasets.Audio)
            rows = rows.cast_column("audio", datasets.Audio(decode=False))
        found[-1][split] = list(rows)
print(json.dumps(found, default=lambda cell: cell.hex() if isinstance(cell, bytes) else str(cell)))
"""


def signed(samples, format, subtype=None):
    """A file that names its recordist."""
    with soundfile.SoundFile(file := io.BytesIO(), "w", RATE, 1, subtype, format=format) as audio:
        audio.artist = audio.comment = "Zebedee Quaintance"
        audio.write(samples)
    assert b"Zebedee" in file.getvalue()
    return file.getvalue()


def unpacked(project, folder, **query):
    zipfile.ZipFile(io.BytesIO(download(project, "/bundle", **query).content)).extractall(folder)
    return folder


def read(folder, name):
    return pd.read_parquet(folder / f"{name}.parquet")


def every_byte(folder):
    """With each table also unpacked, since compression would hide a name."""
    found = b""
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        found += str(path.relative_to(folder)).encode() + path.read_bytes()
        if path.suffix == ".parquet":
            table = pyarrow.parquet.read_table(path)
            found += repr((table.to_pylist(), table.schema.metadata)).encode()
    return found.lower()


@pytest.fixture(scope="module")
def campaign(api):
    """Annotators' names are in every place that can hold one."""
    project, (truth, answers) = api.project([*TAGS, "dog"]), simulate(40)
    project.patch("/tags/dog barking", {"parent": "dog"})
    with as_released():
        project.annotate(*answers, *[(name, "Zebedee Quaintance", ["siren"]) for name in ODD])
    project.annotate(("zebedee_quaintance/1.wav", "ottoline@example.org", []))
    project.annotate(("clip-001.wav", "Bartholomew", ["music"]))
    project.patch("/annotators/Bartholomew", {"name": "B. M."})
    votes = "clip,annotator,tags,round,group\n"
    votes += "clip-002.wav,ottoline@example.org,music,Mortimer's redo,bartholomew\n"
    project.run("/imports", files={"file": ("Mortimer.csv", votes)})
    project.patch(
        "/rounds", {"annotator": "ottoline@example.org", "round": "Mortimer's redo", "excluded": True}
    )
    invite(project, "careful-0")
    project.upload({"007": signed(wave(seed=1), "WAV", "PCM_24"), "NA": signed(wave(seed=2), "FLAC")})
    project.upload({"a/b": signed(wave(seed=3), "OGG"), "unlabelled.wav": sound(seed=4)})
    project.upload({"night.wav": signed(wave(seconds=4, seed=5), "WAV")})
    project.post("/segments", {"seconds": 2, "clips": ["night.wav"]})
    event = {"start": 0.5, "end": 1.5, "tag": "siren"}
    timed = [{"clip": "night.wav", "annotator": f"careful-{n}", "events": [event]} for n in range(3)]
    project.post("/annotations", {"annotations": timed})
    project.post("/gold", {"labels": [{"clip": "night.wav", "events": [], "asked": ["music"]}]})
    project.post("/gold", {"labels": [{"clip": "clip-003.wav", "tags": ["dog barking"], "asked": TAGS[:2]}]})
    project.post("/rulings", {"clip": "clip-003.wav", "tags": ["siren"], "asked": ["siren"]})
    project.post("/embeddings", files={"file": vector_table(truth)})
    project.model = project.run("/models", {"backbone": "embeddings", "epochs": 2, "exclude": ["B. M."]})[
        "model"
    ]
    run = project.run("/consensus", {"exclude": ["B. M."]})["consensus"]
    project.patch(f"/consensus/{run}", {"name": "without Bartholomew"})
    return project


@pytest.fixture(scope="module")
def folder(campaign, tmp_path_factory):
    return unpacked(campaign, tmp_path_factory.mktemp("bundle"), audio=True, audio_files=True)


def test_no_byte_names_an_annotator_unless_that_is_asked_for(campaign, folder, tmp_path):
    assert [name for name in SECRETS if name.encode() in every_byte(folder)] == []
    assert "In 2 of the names" in (folder / "README.md").read_text()
    named = every_byte(unpacked(campaign, tmp_path / "named", real_names=True))
    assert all(name.encode() in named for name in SECRETS)
    kept = unpacked(campaign, tmp_path / "kept", keep_clip_names=True)
    assert "zebedee_quaintance/1.wav" in set(read(kept, "labels")["clip"]) and b"careful" not in every_byte(
        kept
    )


def test_the_tables_are_the_projects_and_their_order_betrays_nobody(campaign, folder):
    key, hidden = key_of(campaign), ~pl.col("clip").str.contains("zebedee|person-")
    pairs = {"labels": "labels", "probabilities": "probabilities", "votes": "annotations", "marks": "marks"}
    for name, export in (pairs | {"events": "events", "gold_events": "gold-events"}).items():
        given = pl.read_parquet(download(campaign, f"/exports/{export}", format="parquet").content)
        given = given.drop("round", strict=False).with_columns(pl.col("^annotator$").replace_strict(key))
        found = pl.read_parquet(folder / f"{name}.parquet").select(given.columns)
        assert len(found) == len(given) > 0
        assert found.filter(hidden).sort(pl.all()).equals(given.filter(hidden).sort(pl.all()))
    votes = read(folder, "votes")
    assert set(ODD) <= set(votes["clip"]) == set(read(folder, "labels")["clip"]) - set(SEGMENTS)
    assert all(rows["annotator"].is_monotonic_increasing for _, rows in votes.groupby("clip"))
    assert list(read(folder, "annotators")["annotator"]) == sorted(key.values())
    uncounted = votes.query("counted == 0").fillna({"round": ""})[["annotator", "round"]].values.tolist()
    assert uncounted == [[key["B. M."], ""], [key["ottoline@example.org"], "round 1"]]
    assert read(folder, "tags").dropna().values.tolist() == [["dog barking", "dog"]]


SEGMENTS = ["night.wav#t=0,2", "night.wav#t=2,4"]


def test_gold_and_rulings_are_told_from_the_consensus(folder):
    sources, gold, rulings = (read(folder, name).set_index("clip") for name in ("sources", "gold", "rulings"))
    assert sources.loc["clip-003.wav"].tolist() == ["gold", "ruling", "consensus", "gold"]
    assert sources.loc[["night.wav", *SEGMENTS], "tag:music"].tolist() == ["gold", "timed", "timed"]
    assert gold.loc["clip-003.wav"].tolist() == [1, 0, -1, -1]
    assert rulings.reset_index().values.tolist() == [["clip-003.wav", -1, 1, -1, -1]]
    assert set(sources.loc[[*SEGMENTS, "007"], "tag:siren"]) == {"consensus"}


def test_the_audio_has_the_recordings_samples(folder):
    clips = read(folder, "clips").dropna(subset="file").set_index("clip")
    heard = {name: soundfile.read(folder / path)[0] for name, path in clips["file"].items()}
    assert set(heard) == {"007", "NA", "a/b", "night.wav", *SEGMENTS}

    def as_sent(samples, *kind):
        return soundfile.read(io.BytesIO(signed(samples, *kind)))[0]

    assert np.array_equal(heard["007"], as_sent(wave(seed=1), "WAV", "PCM_24"))
    assert np.array_equal(heard["NA"], as_sent(wave(seed=2), "FLAC"))
    assert np.allclose(heard["a/b"][: RATE // 2], as_sent(wave(seed=3), "OGG"), atol=1e-4)
    assert np.array_equal(heard[SEGMENTS[1]], as_sent(wave(seconds=4, seed=5), "WAV")[2 * RATE :])


def test_the_datasheet_has_the_true_figures(campaign, folder):
    sheet, counts = (folder / "README.md").read_text(), campaign.get()["counts"]
    assert f"{counts['annotations']} answers by {counts['annotators']} annotators" in sheet
    sirens, agreed = read(folder, "labels")["tag:siren"].sum(), campaign.get("/agreement")["tags"]["siren"]
    (row,) = (line for line in sheet.splitlines() if line.startswith("| siren |"))
    assert f"| {sirens:.0f} |" in row and f"| {agreed['alpha']['value']:.2f} |" in row
    assert "Dawid and Skene, 1979" in sheet and "**TO FILL IN:** the licence" in sheet


def test_the_checksums_cover_every_file(folder):
    checked = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=folder, capture_output=True, check=True)
    assert checked.stdout.count(b": OK") == sum(path.is_file() for path in folder.rglob("*")) - 1


def test_it_is_the_same_in_small_parts_and_from_a_restored_archive(
    api, campaign, folder, tmp_path, monkeypatch
):
    for module in (vote_tables, label_tables):
        monkeypatch.setattr(module, "ROWS_AT_ONCE", 17)
    unpacked(restore(api, download(campaign, "/archive").content), tmp_path, audio=True, audio_files=True)
    for path in folder.rglob("*.parquet"):
        assert pl.read_parquet(path).equals(pl.read_parquet(tmp_path / path.relative_to(folder))), path


@pytest.mark.parametrize("new_settings", ["sqlite"], indirect=True)
def test_hugging_face_loads_it_with_the_splits_that_training_drew(api, campaign, folder, tmp_path):
    plain = unpacked(campaign, tmp_path / "a" / "same name")
    other = api.project(["cat", "dog"], choice="single")
    other.annotate(("007", "ann", ["dog"]), ("8", "ann", ["cat"]))
    other.run("/consensus")
    later = [unpacked(other, tmp_path / "b" / "same name")]
    other.annotate(("8", "ann", ["dog"]))
    other.run("/consensus")
    later.append(unpacked(other, tmp_path / "c" / "same name"))
    wanted = [(folder, None), (plain, None), (plain, "votes"), *((each, None) for each in later)]
    command = [sys.executable, "-c", LOAD, json.dumps(wanted, default=str)]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    done = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    audible, silent, votes, first, second = json.loads(done.stdout)

    drawn = {row["name"]: row["split"] for row in campaign.all(f"/models/{campaign.model}/clips")}
    labels = {row["clip"]: row for row in campaign.all("/labels")}
    assert set(drawn.values()) == {"train", "validation", "test"}
    for loaded in (audible, silent):
        rows = {row["clip"]: row | {"split": split} for split, each in loaded.items() for row in each}
        assert len(rows) == len(labels) and set(ODD) <= set(rows)
        for name in labels.keys() - {"zebedee_quaintance/1.wav"}:
            expected = (
                drawn.get(name, "unassigned"),
                labels[name]["tags"],
                [*labels[name]["probabilities"].values()],
            )
            assert (rows[name]["split"], rows[name]["tags"], rows[name]["probabilities"]) == expected
    with_audio = [row for rows in audible.values() for row in rows if row["audio"]]
    assert [row["audio"]["bytes"] for row in with_audio] == [
        (folder / row["file"]).read_bytes().hex() for row in with_audio
    ]
    assert len(with_audio) == 6 and len(votes["full"]) == campaign.get()["counts"]["annotations"]
    assert [[row["label"] for row in each["unassigned"]] for each in (first, second)] == [
        ["dog", "cat"],
        ["dog", "dog"],
    ]


def test_a_stale_consensus_is_refused_or_said(project, tmp_path):
    project.annotate(("a.wav", "ann", ["siren"]), ("b.wav", "ann", []))
    assert "no consensus" in project.get("/bundle", 409)["detail"]
    project.patch("/clips", {"clips": [{"name": "a.wav", "split": "test"}]})
    project.run("/consensus")
    assert "No labelled clip has audio" in project.get("/bundle", 409, audio=True)["detail"]
    sheet = (unpacked(project, tmp_path / "fresh") / "README.md").read_text()
    assert "no training drew the splits" in sheet and "older than the votes" not in sheet
    assert read(tmp_path / "fresh", "clips")["split"].tolist() == ["test", "unassigned"]
    project.annotate(("c.wav", "bo", []))
    assert "allow_stale" in project.get("/bundle", 409)["detail"]
    assert "older than the votes" in (unpacked(project, tmp_path, allow_stale=True) / "README.md").read_text()


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("ANN_2.wav", "#_2.wav"),
        ("byAnn7/ann.wav", "by#7/#.wav"),
        ("channel-anna.wav", None),
        ("Zoe.Muller-1.wav#t=0,3", "#-1.wav#t=0,3"),
        ("from p.jones@lab.org", "from #"),
        ("pjones/3.wav", "#/3.wav"),
        ("worker1_worker12", "#_worker12"),
        ("录音王伟01.wav", "录音#01.wav"),
        ("robin/17/NA.wav", None),
        ("zoe/1/Müller, Zoë/zmuller_2.wav", "#/1/#/#_2.wav"),
        ("jones-1/HannahVanDijk/van.wav", "#-1/#/van.wav"),
        ("dijk/hvd@uni.nl/hvd", "#/#/#"),
        ("test/field_2/info/night-1.wav", None),
        ("field team/1.wav", "#/1.wav"),
        ("barn_owl/owl-1.wav", None),
        ("oak_tree.wav", "#_tree.wav"),
    ],
)
def test_a_name_is_hidden_where_it_stands_as_a_word(text, hidden):
    names = ["Ann", "Zoë Müller", "p.jones@lab.org", "worker1", "王伟", "Robin", "17", "NA"]
    names += ["test", "Field team", "info@lab.org", "Hannah van Dijk <hvd@uni.nl>"]
    names += ["BarnOwl", "owl", "night_heron", "Jo Oak"]
    found = Mentions(names, ["European robin", "barn owl"], b"secret").hide(pl.Series([text]))
    assert found.str.replace_all("person-[0-9a-f]{8}", "#").item() == (hidden or text)


def test_a_deleted_annotator_stays_unnamed_and_the_key_leads_back_to_the_clips(api, tmp_path):
    project, clips = (
        api.project([*TAGS, "ask OttolineMarsh"]),
        ["MarshOttoline_2.wav", "omarsh/1.wav", "test/1.wav"],
    )
    project.annotate(*((clip, who, []) for clip in clips for who in ("Ottoline Marsh", "test")))
    project.delete("/annotators/Ottoline Marsh")
    project.run("/consensus")
    restored = restore(api, download(project, "/archive").content)
    seen = every_byte(unpacked(restored, tmp_path)) + download(restored, "/report").content.lower()
    assert b"ottoline" not in seen and b"marsh" not in seen
    key = dict(pl.read_csv(download(project, "/exports/hidden-names").content).rows())
    assert sorted(key.get(clip, clip) for clip in read(tmp_path, "labels")["clip"]) == clips
    assert sorted(key.values()) == [clips[0], "ask OttolineMarsh", clips[1]]
