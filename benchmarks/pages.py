"""The time to serve each page with SONYC's fine tags, and with a million simulated answers.

Each has a service of its own on SQLite, called in process and in turn. The models learn from random vectors;
the large one's do so on its first 10,000 clips, which have nearly every annotator. All clips share one sound.
"""

import argparse
import io
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sqlalchemy import select, update

from benchmarks.data_folder import find
from earwitness.db.tables import Clip
from tests.service import Api, in_process
from tests.sounds import sound

ANSWERS, ANNOTATORS, TAGS, PER_CLIP, TRAINED_ON = 1_000_000, 10_000, 23, 3, 10_000
PAGES = (
    "/",
    "P",
    "P/annotators",
    "P/annotators?sort=competence&start=400",
    "P/annotators?search=12",
    "P/annotators?view=hit_rate",
    "P/annotator?name={busiest}",
    "P/review",
    "P/review?at=5000",
    "P/models",
    "P/models/1",
    "P/experiments/1",
    "P/tag?prediction=1",
    "P/import",
    "P/import?check=true",
    "/docs",
)


def simulate() -> pl.DataFrame:
    """A few annotators do much of the work, as in real campaigns."""
    rng = np.random.default_rng(0)
    clip = np.arange(ANSWERS) // PER_CLIP
    first = (ANNOTATORS * rng.random(clip[-1] + 1) ** 2).astype(int)
    annotator = (first[clip] + np.arange(ANSWERS) % PER_CLIP * 3_331) % ANNOTATORS
    truth = rng.random((clip[-1] + 1, TAGS)) < np.geomspace(0.3, 0.01, TAGS)
    hit, false_alarm = rng.beta(5, 3, ANNOTATORS), rng.beta(1, 60, ANNOTATORS)
    ticks = rng.random((ANSWERS, TAGS)) < np.where(
        truth[clip], hit[annotator, None], false_alarm[annotator, None]
    )
    tags = {f"tag-{tag}": ticks[:, tag].astype(np.int8) for tag in range(TAGS)}
    return pl.DataFrame({"clip": clip.astype(str), "annotator": annotator.astype(str), **tags})


def fill(api: Api, votes: pl.DataFrame) -> None:
    api.post("/v1/projects", {"name": "p", "tags": []}, 201)
    project, early = Api(api.http, "/v1/projects/p"), votes.head(PER_CLIP * TRAINED_ON)
    project.run("/imports", files={"file": ("early.csv", early.write_csv())})
    names, vectors = early["clip"].unique().sort().to_list(), io.BytesIO()
    np.savez(vectors, names=names, vectors=np.random.default_rng(0).normal(size=(len(names), 8)))
    project.post("/embeddings", files={"file": ("vectors.npz", vectors.getvalue())})
    project.patch("/clips", {"clips": [{"name": name, "split": "test"} for name in names[::5]]})
    project.run("/experiments", {"backbones": ["embeddings"], "setups": ["crowd"], "epochs": 3})
    project.run("/predictions/clips", {"clips": names[:1], "model": 1})
    project.run("/imports", files={"file": ("all.csv", votes.write_csv())})
    project.upload({names[0]: sound()})
    with api.backend.write() as session:  # uploading a third of a million files would take most of the time
        heard = session.scalars(select(Clip).where(Clip.name == names[0])).one()
        session.execute(update(Clip).values(file_id=heard.file_id, audio=heard.audio))
    project.run("/consensus")
    for doubt in project.get("/review", limit=10)["items"]:
        project.post("/rulings", {"clip": doubt["clip"], "tags": [], "asked": [doubt["tag"]]})


def seconds(api: Api, address: str) -> float:
    began = time.perf_counter()
    api.http.get(address).raise_for_status()
    return time.perf_counter() - began


def compare(sonyc: Path, folder: Path, repeats: int) -> None:
    campaigns = {"sonyc": pl.read_csv(sonyc, infer_schema=False), "large": simulate()}
    for name, votes in campaigns.items():
        if not (folder / name).exists():
            with in_process(data_dir=folder / name) as api:
                fill(api, votes)
    busiest = [votes["annotator"].mode().min() for votes in campaigns.values()]
    with (
        in_process([], data_dir=folder / "sonyc") as small,
        in_process([], data_dir=folder / "large") as large,
    ):
        print(large.get("/v1/projects/p")["counts"])
        print(f"{'Page':40} SONYC ms  Large ms  Ratio")
        for page in PAGES:
            addresses = [page.replace("P", "/projects/p").format(busiest=name) for name in busiest]
            times = [list(map(seconds, (small, large), addresses)) for _ in range(repeats)]
            before, after = (1000 * statistics.median(side) for side in zip(*times, strict=True))
            print(f"{page:40} {before:8.1f}  {after:8.1f}  {after / before:5.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="A folder that keeps both services' data for later runs.")
    parser.add_argument("--repeats", type=int, default=21)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(find("sonyc/fine-votes.csv"), arguments.keep or Path(scratch), arguments.repeats)


if __name__ == "__main__":
    main()
