from pathlib import Path

import pandas as pd
import yaml

from earwitness.client import Client
from tests.docs.examples import blocks, swapped
from tests.service import TAGS
from tests.sounds import simulate

CHEAP = 'backbone="mel-cnn", epochs=2'
PYTHON = blocks("docs/reference/client.md", "python")
CONSENSUS, MODEL = blocks("docs/developers/library.md", "python")


def test_the_clients_page(server, truth, capsys):
    first, from_crowd_kit, with_progress = PYTHON
    exec(swapped(first, 'backbone="whisper"', CHEAP), names := {})
    assert set(names["labels"]["clip"]) == set(truth)
    assert len(names["project"].rulings.list()) >= 1 and Path("plan.csv").read_text().startswith("rank,")
    assert "random" in capsys.readouterr().out

    rows = [(task, worker, genre) for task, genre in enumerate(["jazz", "folk"]) for worker in "abc"]
    names["votes"] = pd.DataFrame(rows, columns=["task", "worker", "label"])
    names["truth"] = pd.Series(["folk"], pd.Index([2], name="task"))
    exec(from_crowd_kit, names)
    assert names["labels"].to_dict() == {"0": "jazz", "1": "folk", "2": "folk"}

    exec(with_progress, names)
    client = names["client"]
    assert client.jobs.wait(client.project("birds").consensus.start())["status"] == "succeeded"
    client.project("birds").clips.upload("new.wav")
    assert "uploading 1 1" in capsys.readouterr().out


def test_a_consensus_without_a_service():
    exec(CONSENSUS, names := {})
    campaign, consensus = names["campaign"], names["consensus"]
    assert list(campaign.tags) == ["dog", "rain"]
    assert consensus.probabilities[list(campaign.clips).index("a.wav")].tolist() == [1, 0]


def test_the_study_on_mats_and_its_downloaded_model(server, truth):
    files = {clip: [] for clip in truth}
    for clip, annotator, tags in simulate(len(truth))[1]:
        files[clip].append({"annotator_id": annotator, "tags": tags})
    mats = {"files": [{"filename": clip, "annotations": answers} for clip, answers in files.items()]}
    Path("annotations.yaml").write_text(yaml.safe_dump(mats))
    splits = [f"{clip},{'train' if number % 4 else 'test'},{number}" for number, clip in enumerate(truth)]
    Path("splits.csv").write_text("\n".join(["clip,split,group", *splits]))

    (study,) = blocks("docs/developers/tagger.md", "python")
    exec(swapped(study, r"backbones=\[.*?\]", 'backbones=["mel-cnn"], epochs=1'), names := {})
    assert all(setup in Path("study.md").read_text() for setup in ("baseline", "raw", "weighted", "crowd"))

    with Client() as client:
        models = client.project("mats").models
        models.download(models.list()[0]["id"], "model.safetensors")
    exec(MODEL, names)
    assert set(names["result"]["scores"]) == set(TAGS)
