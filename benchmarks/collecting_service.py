"""Time `POST P/next` in a small and a large project, and steer one simulated campaign through the service."""

import argparse
import logging
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import collecting_accuracy
from benchmarks.consensus_simulation import Crowd, Shape
from benchmarks.service_data import project_with
from earwitness.services.consensus import renewal
from earwitness_worker.consensus import Votes, fit
from tests.service import in_process


def turn(project, who: int, answer) -> float | None:
    """Ask for a clip and answer it. Return the processor time that asking took."""
    began = time.process_time()
    reply = project.http.post(f"{project.prefix}/next", json={"annotator": f"person {who}"})
    seconds = time.process_time() - began
    if reply.raise_for_status().status_code == 204:
        return None
    clip = reply.json()["clip"]
    ticks = np.flatnonzero(answer(int(clip.removeprefix("clip-").removesuffix(".wav")), who))
    record = {"clip": clip, "annotator": f"person {who}", "tags": [f"tag {tag}" for tag in ticks]}
    project.http.post(f"{project.prefix}/annotations", json={"annotations": [record]}).raise_for_status()
    return seconds


def time_next(api, turns: int = 400) -> None:
    """The sizes take turns. One person in ten is new, and no run falls between the turns."""
    rng, campaigns = np.random.default_rng(0), {}
    for answers in 10_000, 1_000_000:
        crowd = Crowd(Shape(answers // 5, annotators=110))
        clip = np.repeat(np.arange(answers // 5), 5)
        who = (rng.integers(100, size=answers // 5)[:, None] + rng.permutation(100)[:5]).ravel() % 100
        project = project_with(api, Votes(clip, who, crowd.answers(clip, who), answers // 5, 100))
        project.run("/consensus")
        campaigns[answers] = project, lambda clip, who, crowd=crowd: crowd.answers([clip], [who])[0], []
    for who in rng.integers(110, size=turns):
        for project, answer, times in campaigns.values():
            times.append(turn(project, who, answer))
    for answers, (_, _, times) in campaigns.items():
        times = [1e3 * each for each in times if each is not None]
        figures = (
            f"median {statistics.median(times):.1f}, mean {statistics.mean(times):.1f}, most {max(times):.0f}"
        )
        print(f"{answers:,} answers: {figures} ms", flush=True)


def campaign(api, clips: int = 300, per_clip: float = 3.5) -> None:
    pool, rng = collecting_accuracy.simulated("typical", 0, clips), np.random.default_rng(0)
    table = pool.votes.answer.reshape(clips, pool.votes.n_annotators, -1)
    project, given = api.project([f"tag {tag}" for tag in range(pool.votes.n_tags)]), 0
    names = "clip,group\n" + "".join(f"clip-{clip}.wav,all\n" for clip in range(clips))
    project.run("/imports", files={"file": ("clips.csv", names)}, data={"kind": "clips"})
    for fits in range(1, int(per_clip * collecting_accuracy.FITS) + 1):
        while given < fits * clips / collecting_accuracy.FITS:
            given += (
                turn(project, rng.integers(table.shape[1]), lambda clip, who: table[clip, who]) is not None
            )
        project.run("/consensus", {"refresh": True})
    labels = {label["clip"]: set(label["tags"]) for label in project.all("/labels")}
    truth = ({f"tag {tag}" for tag in np.flatnonzero(row)} for row in pool.truth)
    wrong = sum(len(labels.get(f"clip-{clip}.wav", set()) ^ tags) for clip, tags in enumerate(truth))
    print(f"The service: {wrong} wrong, {project.get('/progress')['expected_wrong_labels']} expected")
    on_arrays = [pool.wrong([*collecting_accuracy.steered(pool, rng, per_clip)][-1][1]) for _ in range(4)]
    print(f"On arrays: {on_arrays}. An even 5: {[pool.wrong(fit(pool.even(rng))) for _ in range(4)]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("time", "campaign"))
    work = time_next if parser.parse_args().what == "time" else campaign
    logging.disable(logging.INFO)
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(renewal, "is_due", lambda session, project: False),
        in_process(["votes"], data_dir=Path(folder)) as api,
    ):
        work(api)


if __name__ == "__main__":
    main()
