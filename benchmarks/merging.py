"""Time merges, accepted matches and the Settings pages on simulated campaigns, through a running service."""

import argparse
import io
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import soundfile

from earwitness.client import Client
from tests.service import served

PEOPLE, PER_CLIP = 40, 10


def campaign(answers: int, tags: int) -> pl.DataFrame:
    """Two accounts that each answer on a quarter of the clips share most of those."""
    rng = np.random.default_rng(0)
    clip = np.arange(answers) // PER_CLIP
    who = (rng.integers(PEOPLE, size=answers // PER_CLIP)[clip] + np.arange(answers) % PER_CLIP) % PEOPLE
    heard = (rng.zipf(1.5, answers) - 1) % tags
    named = pl.DataFrame({"clip": clip, "annotator": who, "tags": heard})
    return named.select(
        clip=pl.format("C{}.WAV", "clip"),
        annotator=pl.format("p{}", "annotator"),
        tags=pl.format("t{}", "tags"),
    )


def recordings(count: int, path: Path) -> Path:
    sound = io.BytesIO()
    soundfile.write(sound, np.zeros(1600), 8000, format="WAV")
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(count):
            archive.writestr(f"audio/c{number}.wav", sound.getvalue())
    return path


def timed(what: str, call: Callable[[], object]) -> None:
    began = time.perf_counter()
    call()
    print(f"{what:36} {time.perf_counter() - began:6.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=1_000_000)
    parser.add_argument("--tags", type=int, default=20)
    parser.add_argument("--recordings", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, served(data_dir=Path(folder)) as api:
        tags = [f"t{number}" for number in range(arguments.tags)]
        project = Client(str(api.http.base_url)).create_project("big", tags)
        timed("Import", partial(project.import_table, campaign(arguments.answers, arguments.tags)))
        for page in ("settings", "settings?kind=clip", "edit?kind=clip&name=C1.WAV&search=c12"):
            timed(page[:36], lambda page=page: api.http.get(f"/projects/big/{page}").raise_for_status())  # type: ignore[misc]
        timed("Two annotators", partial(project.merge, "annotator", "p0", "p1"))
        timed("Two clips", partial(project.merge, "clip", "C1.WAV", "C2.WAV"))
        timed("A rare tag into a common one", partial(project.merge, "tag", tags[-1], tags[1]))
        timed("The commonest tag into a rare one", partial(project.merge, "tag", tags[0], tags[-2]))
        timed(
            "Upload",
            partial(project.clips.upload, recordings(arguments.recordings, Path(folder) / "audio.zip")),
        )
        timed(f"Accept {arguments.recordings:,} matches", project.clips.accept_matches)


if __name__ == "__main__":
    main()
