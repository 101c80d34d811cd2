import re
import shlex
import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from earwitness.client import Client
from tests.service import TAGS
from tests.sounds import sound

pytestmark = pytest.mark.usefixtures("server")


def first_cells(table):
    return [line.split()[0] for line in table.splitlines() if line.strip()]


def test_from_an_export_to_a_report(run):
    assert "nothing was stored" in run("import city votes.csv --dry-run")
    assert "--create" in run("import city votes.csv", 3)
    assert "200 answers by 5 annotators on 40 clips" in run("import city votes.csv --create")
    assert "200 the same" in run("import city votes.csv --create")
    assert re.search(r"city +multiple +3 +40 +5 +200", run("projects"))
    report = run("annotators city")
    assert "because there was none" in report
    assert [cell for cell in first_cells(report) if re.match("careful|random", cell)][-1] == "random"
    assert "3 more" in run("annotators city --limit 2")
    assert "Likeliest mistakes" in run("annotators city random")
    assert "earwitness import city FILE --kind gold" in run("compare city", 4)
    assert "10 new" in run("import city gold.csv --kind gold")
    assert "30 gold labels" in run("compare city")

    labels = run("labels city --json")
    assert sum(set(label["tags"]) == set(run.truth[label["clip"]]) for label in labels) >= 36
    assert "clip-019.wav" in (table := run("labels city")) and "clip-020.wav" not in table
    doubt = run("review city --json")[0]
    assert doubt["clip"] in run("review city --limit 1")
    run(f"rule city {doubt['clip']} --no '{doubt['tag']}'")
    assert "Gold says no" in run(f"explain city {doubt['clip']} '{doubt['tag']}'")
    run(f"rule city {doubt['clip']} --undo")
    assert "Gold" not in run(f"explain city {doubt['clip']}")

    Path("late.csv").write_text("clip,annotator,tags\nlate.wav,random,siren\n")
    run("import city late.csv")
    assert "late.wav" in run("plan city 2 -o plan.json")
    assert pl.read_json("plan.json")["data"][0]["clip"] == "late.wav"
    assert "earwitness upload city" in run("status city")
    run("export city annotations -o again.parquet")
    assert run("import city again.parquet --json")["unchanged"] == 201
    run("archive city")
    run("unarchive city-archive.zip --name copy")
    assert run("export copy -o -") == run("export city -o -")


def test_from_audio_to_predictions(run):
    run("create park 'dog barking' siren")
    assert "--create-tags" in run("import park votes.csv", 2)
    assert "music" in run("add-tags park music")
    run("import park votes.csv")
    Path("audio/clip-039.wav").rename("audio/clip-039.WAV")
    Path("audio/text.wav").write_text("hello")
    report = run("upload park audio", 7)
    assert "Uploaded 40 files" in report and "text.wav: " in report and "(like audio/clip-039.WAV)" in report
    assert "earwitness train park" in run("predict park audio", 4)
    report = run(
        "train park --backbone mel-cnn --setup baseline --epochs 2 --threshold 0.001 --exclude random"
    )
    assert "Left out 1 clip: no audio" in report and "the answers of random" in report
    (model,) = run("models park --json")
    assert "active" in run("models park")
    run(f"models park {model['id']} --pin -o model.safetensors")
    assert run("status park --json")["pinned_model"] == model["id"]

    assert "heard" in run("predict park audio/clip-000.wav --audacity events")
    assert {
        line.split("\t")[2] for line in Path("events/clip-000.wav.labels.txt").read_text().splitlines()
    } == {*TAGS}
    with zipfile.ZipFile("new.zip", "w") as archive:
        archive.writestr("../../outside.wav", sound())
    assert "Not tagged: text.wav" in run(
        "predict park new.zip audio/text.wav -o scores.csv --raven events", 7
    )
    assert pl.read_csv("scores.csv")["name"].to_list() == ["../../outside.wav"]
    assert Path("events/_/_/outside.wav.selections.txt").read_text().startswith("Selection")
    assert len(run("predict park --stored --json")["predictions"]) == 40

    rows = [
        {"clip": clip, **{f"x{n}": 0.5 + (tag in tags) for n, tag in enumerate(TAGS)}}
        for clip, tags in run.truth.items()
    ]
    pl.DataFrame(rows).write_csv("vectors.csv")
    assert "40 vectors of 3" in run("add-vectors park vectors.csv")
    run("consensus park --method majority --exclude random")
    report = run("experiment park --backbone embeddings --setup raw --epochs 2 -o grid.svg")
    assert "embeddings raw" in report and "consensus leaves out random" in report
    assert "<svg" in Path("grid.svg").read_text()
    assert "Deleted 40 vectors" in run("delete park --vectors --yes")


def test_a_bundle_is_a_folder_of_its_own_and_up_to_date(run):
    run("import open votes.csv --create")
    assert "no training drew the splits" in run("bundle open")
    assert "no empty folder" in run("bundle open -o open-bundle", 2)
    Path("late.csv").write_text("clip,annotator,tags\nlate.wav,random,siren\n")
    run("import open late.csv")
    Path("empty").mkdir()
    assert "the project had changed" in run("bundle open -o empty")
    assert "late.wav" in pl.read_parquet("empty/labels.parquet")["clip"]
    run("bundle open -o open.zip")
    with zipfile.ZipFile("open.zip") as packed:
        assert packed.read("SHA256SUMS") == Path("empty/SHA256SUMS").read_bytes()
    assert not list(Path().rglob(".earwitness*"))


def test_a_stale_run_is_repeated_with_its_settings(run):
    run("import stale votes.csv --create")
    old = run("consensus stale --method mace --restarts 2 --exclude random --json")
    assert "Ran consensus" not in run("labels stale")
    run("import stale gold.csv --kind gold")
    assert "Ran consensus" not in run(f"labels stale --consensus {old['id']}")
    assert "(mace), because the project had changed" in (report := run("annotators stale"))
    assert "Not rated in this run (1): random" in report
    assert Client().project("stale").consensus.newest()["settings"] == old["settings"]


def test_someone_is_left_out_and_counted_again(run):
    Path("more.csv").write_text("clip,annotator,tags\nonly.wav,random,siren\n")
    run("import out votes.csv --create")
    run("import out more.csv")
    assert "1 clip of theirs with no vote" in run("leave-out out random")
    assert "Left out (1): random" in run("annotators out")
    assert "1 clip that only they heard" in run("consensus out --exclude careful-0")
    run("leave-out out random careful-0 --undo")
    assert all(person["competence"] is not None for person in run("annotators out --json"))


@pytest.mark.parametrize("method", ["hierarchical", "mace"])
@pytest.mark.parametrize("choice", ["multiple", "single"])
def test_aggregate_gives_the_services_result(run, choice, method):
    header, *rows = Path("votes.csv").read_text().splitlines()
    rows = [*reversed(rows), "clip-001.wav,random,music", "é,Zed,siren", "clip-002.wav,10,siren", "B,9,music"]
    gold = ["clip,tags", "clip-003.wav,siren", "unvoted,music"]
    if choice == "single":
        rows = [row.split("|")[0] for row in rows if not row.endswith(",")]
    Path("votes.csv").write_text("\n".join([header, *rows]))
    Path("gold.csv").write_text("\n".join(gold))
    name, options = f"{choice}-{method}", f"--method {method} --exclude careful-0 --seed 5"
    here = run(f"aggregate votes.csv --format list --gold gold.csv {options} --probabilities p.csv --json")
    assert (
        here["choice"]
        == run(f"import {name} votes.csv --format list --create --json")["new_project"]
        == choice
    )
    run(f"import {name} gold.csv --kind gold")
    health = run(f"consensus {name} {options} --json")["health"]

    for what, path in (("labels", "votes-labels.csv"), ("probabilities", "p.csv")):
        run(f"export {name} {what} -o there.csv")
        assert_frame_equal(pl.read_csv(path), pl.read_csv("there.csv").sort("clip"), abs_tol=2e-6)
    there = [each for each in run(f"annotators {name} --json") if each["name"] != "careful-0"]
    assert_frame_equal(pl.json_normalize(here["annotators"]), pl.json_normalize(there), abs_tol=1e-5)
    assert all(row.items() <= health["tags"][tag].items() for tag, row in here["tags"].items())


def test_a_conflict_names_the_option_that_settles_it(run):
    run("import twice votes.csv --create")
    Path("changed.csv").write_text(f"clip,annotator,tags\nclip-000.wav,careful-0,{'|'.join(TAGS)}\n")
    assert "had said no" in run("import twice changed.csv --dry-run")
    assert "--on-conflict" in run("import twice changed.csv", 4)
    assert "1 changed" in run("import twice changed.csv --on-conflict replace")


def test_a_failed_import_leaves_no_project(run):
    assert "--clip-column" in run("import failed gold.csv --create --clip-column absent", 2)
    Path("tags.csv").write_text("clip,annotator,tag\n" + "".join(f"a,b,t{n}\n" for n in range(2_001)))
    assert "EARWITNESS_MAX_TAGS" in run("import failed tags.csv --create", 2)
    assert "`earwitness projects`" in run("status failed", 3)


def test_names_stay_text(run):
    name, shown = "[bold red]:dog:[/x]\x9b2J\u202e", r"[bold red]:dog:[/x]\x9b2J\u202e"
    Path("odd.csv").write_text(f'clip,annotator,tags\n"{name}","{name}","{name}"\n"{name}",other,\n')
    project = shlex.quote("[red]odd")
    run(f"import {project} odd.csv --create")
    quoted = shlex.quote(name)
    for line in (
        *(f"{command} {project}" for command in ("annotators", "review", "status", "consensus", "labels")),
        *(f"{command} {project} {quoted}" for command in ("annotators", "explain", "add-tags")),
        "aggregate odd.csv",
    ):
        assert shown in run(line), line
    assert r"\x1b[2J" in run("aggregate '\x1b[2J'", 2)
    assert run(f"labels {project} --json")[0]["clip"] == name


def test_deleting_asks_first_and_takes_only_what_is_named(run):
    run("import doomed votes.csv --create")
    assert "200 answers" in run("delete doomed", 2)
    run("delete doomed --clip '' --yes", 2)
    run("delete doomed --clip clip-000.wav --tag siren --yes", 2)
    run("delete doomed --annotator random --yes")
    assert run("status doomed --json")["counts"] == {"clips": 40, "annotators": 4, "annotations": 160}
    run("delete doomed --yes")
    assert "doomed" not in run("projects")


def test_renaming(run):
    run("import typo votes.csv --create")
    run("rename typo fixed")
    run("rename fixed --tag siren alarm")
    run("rename fixed --annotator random guesser")
    run("rename fixed --clip clip-000.wav first.wav")
    assert "guesser" in run("explain fixed first.wav alarm")
    assert "Did you mean" in run("rename fixed --tag alarms bell", 3)
    run("rename fixed --tag alarm --clip first.wav both", 2)


def test_a_job_can_be_followed_or_cancelled(run):
    run("import later votes.csv --create")
    job = run("consensus later --no-wait --json")["id"]
    assert "--consensus" in run(f"jobs {job} --wait")
    assert "had succeeded already" in run(f"cancel {job}")
    assert first_cells(run("jobs --project later"))[2] == str(job)
    slow = run("consensus later --method mace --restarts 1000 --iterations 1000 --no-wait --json")["id"]
    if run(f"cancel {slow} --json")["status"] == "cancelled":
        assert "was cancelled" in run(f"jobs {slow} --wait", 4)


def test_a_default_name_never_replaces_a_file(run):
    run("import kept votes.csv --create")
    Path("kept-labels.csv").write_text("mine")
    assert run("export kept --json") == {"file": "kept-labels-2.csv"}
    assert Path("kept-labels.csv").read_text() == "mine"


def test_none_can_be_one_of_the_single_choices(run):
    rows = [f"{clip},{person},{('owl', 'None')[clip % 2]}" for clip in range(20) for person in "ab"]
    Path("owls.csv").write_text("\n".join(["clip,annotator,label", *rows]))
    assert "single choice" in run("aggregate owls.csv -o labels.csv")
    assert "1,None" in Path("labels.csv").read_text().splitlines()


def test_a_file_per_annotator_gives_the_same_as_one_table(run):
    Path("own").mkdir()
    for (name,), own in pl.read_csv("votes.csv").partition_by("annotator", as_dict=True).items():
        own.drop("annotator").write_csv(f"own/{name}.csv")
    files = " ".join(map(str, sorted(Path("own").iterdir())))
    assert "--file-per-annotator" in run(f"aggregate {files}", 2)
    assert "nobody's own" in run(f"aggregate {files} gold.csv --file-per-annotator", 2)
    assert "200 answers by 5 annotators" in run(f"aggregate {files} --file-per-annotator --method majority")
    run("aggregate votes.csv --method majority -o whole.csv")
    assert_frame_equal(pl.read_csv("all-labels.csv"), pl.read_csv("whole.csv"), check_column_order=False)

    assert "--annotator to their name" in run("import own own/random.csv --create", 2)
    run("import own votes.csv --create")
    assert run("import own own/random.csv --annotator random --json")["unchanged"] == 40


def test_votes_without_an_extension_are_told_how_to_meet_their_audio(server, run):
    Path("bare.csv").write_text(Path("votes.csv").read_text().replace(".wav", ""))
    run("import bare bare.csv --create")
    assert "--clip-extension .wav" in run("upload bare audio")
    run("import mended bare.csv --create --clip-extension .wav")
    assert "both votes and audio: 40." in run("upload mended audio")
