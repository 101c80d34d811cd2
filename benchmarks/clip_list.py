"""The time to list, search and filter 2,000 and 200,000 clips, and to open a clip or a review.

Each size has a service of its own, called in process and in turn. The votes are simulated.
"""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
from sqlalchemy import select, update

from benchmarks.pages import seconds
from earwitness.db.tables import Clip
from tests import servers
from tests.service import Api, in_process
from tests.sounds import sound

SIZES, TAGS, PER_CLIP = (2_000, 200_000), 12, 3
PAGES = (
    "P/clips",
    "P/clips?cursor={late}",
    "P/clips?search=foret",
    "P/clips?search=001999",
    "P/clips?tag=tag-0",
    "P/clips?tag=tag-11",
    "P/clips?only=doubtful",
    "P/clips?only=no-audio",
    "P/clips?only=no-votes",
    "P/clip?name=Marais/000002.wav",
    "P/review",
    "P/annotators",
    "P/annotator?name=0",
    "P",
)


def simulate(clips: int) -> pl.DataFrame:
    rng, people = np.random.default_rng(0), clips // 40
    clip = np.arange(clips * PER_CLIP) // PER_CLIP
    annotator = (rng.integers(people, size=clips)[clip] + np.arange(len(clip)) % PER_CLIP) % people
    truth = rng.random((clips, TAGS)) < np.geomspace(0.3, 0.001, TAGS)
    ticks = rng.random((len(clip), TAGS)) < np.where(truth[clip], 0.75, 0.01)
    names = [f"{('Forêt', 'lande', 'Marais')[number % 3]}/{number:06}.wav" for number in clip.tolist()]
    tags = {f"tag-{tag}": ticks[:, tag].astype(np.int8) for tag in range(TAGS)}
    return pl.DataFrame({"clip": names, "annotator": annotator.astype(str), **tags})


def fill(api: Api, clips: int) -> None:
    """Every clip gets audio and votes, so that the filters for those without have to read them all."""
    api.post("/v1/projects", {"name": "p", "tags": []}, 201)
    project = Api(api.http, "/v1/projects/p")
    project.run("/imports", files={"file": ("votes.csv", simulate(clips).write_csv())})
    project.upload({"Marais/000002.wav": sound()})
    with api.backend.write() as session:
        heard = session.scalars(select(Clip).where(Clip.file_id.is_not(None))).one()
        session.execute(update(Clip).values(file_id=heard.file_id, audio=heard.audio))
    project.patch("/annotators/0", {"excluded": True})
    project.run("/consensus")


def compare(services: list[Api], repeats: int) -> None:
    late = [
        api.get("/v1/projects/p/clips", order="name", search="marais", limit=9)["next"] for api in services
    ]
    print(f"{'Page':32} Small ms  Large ms  Ratio")
    for page in PAGES:
        addresses = ["/projects/p" + page[1:].format(late=cursor) for cursor in late]
        times = [list(map(seconds, services, addresses)) for _ in range(repeats)]
        small, large = (1000 * statistics.median(side) for side in zip(*times, strict=True))
        print(f"{page:32} {small:8.1f}  {large:8.1f}  {large / small:5.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="A folder that keeps SQLite's data for later runs.")
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--repeats", type=int, default=11)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = arguments.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(servers.running(servers.Postgres)) if arguments.postgres else None
        services = []
        for clips in SIZES:
            database = {"database_url": server.new_database()} if server else {}
            api = stack.enter_context(in_process(["votes"], data_dir=folder / str(clips), **database))
            if not api.all("/v1/projects"):
                fill(api, clips)
            services.append(api)
        compare(services, arguments.repeats)


if __name__ == "__main__":
    main()
