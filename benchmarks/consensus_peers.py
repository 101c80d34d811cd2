"""Run the peers on our votes: Crowd-Kit as a library, and the reference MACE as a program."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import MACE, DawidSkene

from earwitness_worker.consensus import YES, Votes
from earwitness_worker.consensus.arrays import Floats, Integers


def _items(votes: Votes) -> tuple[Integers, Integers, Integers]:
    """A row per vote: its item, annotator and label. A multi-label item is a (clip, tag) pair."""
    if votes.single:
        return votes.clip.astype(int), votes.annotator.astype(int), votes.choice
    row, tag = np.nonzero(votes.answer >= 0)
    return (
        votes.clip[row] * votes.n_tags + tag,
        votes.annotator[row].astype(int),
        votes.answer[row, tag].astype(int),
    )


def _frame(votes: Votes) -> pd.DataFrame:
    return pd.DataFrame(dict(zip(("task", "worker", "label"), _items(votes), strict=True)))


def crowdkit_dawid_skene(votes: Votes) -> tuple[Floats, float]:
    """Return the probabilities, from a fit per tag for multi-label, and the seconds spent in `fit`."""
    frame = _frame(votes)
    parts = [frame] if votes.single else [part for _, part in frame.groupby(frame.task % votes.n_tags)]
    start = time.process_time()
    tables = [DawidSkene().fit(part).probas_ for part in parts]
    seconds = time.process_time() - start
    table = pd.concat(tables).sort_index().sort_index(axis=1).fillna(0)
    return (table if votes.single else table[YES]).to_numpy().reshape(votes.n_clips, -1), seconds


def crowdkit_mace_seconds(votes: Votes) -> float:
    frame, start = _frame(votes), time.process_time()
    MACE(n_restarts=10, n_iter=50).fit(frame)
    return time.process_time() - start


def reference_mace(votes: Votes, jar: Path) -> tuple[Floats, float]:
    """Return the probabilities, and the seconds that the whole process took."""
    item, annotator, label = _items(votes)
    table = np.full((item.max() + 1, votes.n_annotators), "", object)
    table[item, annotator] = label.astype(str)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "votes.csv").write_text("".join(",".join(row) + "\n" for row in table))
        command, start = ["java", "-jar", jar.resolve(), "--distribution", "votes.csv"], time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        lines = Path(folder, "prediction").read_text().splitlines()
    chances = np.zeros((len(lines), label.max() + 1))
    for number, line in enumerate(lines):
        words = line.split()
        chances[number, np.array(words[::2], int)] = np.array(words[1::2], float)
    return (chances if votes.single else chances[:, YES].reshape(votes.n_clips, -1)), seconds
