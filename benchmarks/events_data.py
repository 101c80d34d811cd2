"""Timed campaigns with a known truth, as arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import make_field_recordings as field
from earwitness_worker.consensus.events import Marking, Spans


@dataclass(frozen=True)
class Timed:
    marking: Marking
    truth: Spans
    hit_rate: np.ndarray  # planted, for each annotator


def planted_hit_rates(crowd):
    """The share of events that each of the field generator's annotators would mark in the long run."""
    loudness = (np.linspace(0, 20, 41) - 10) / 6
    chances = 1 / (1 + np.exp(-np.array([one.keenness for one in crowd])[..., None] - loudness))
    return chances.mean(2) @ list(field.SHARES.values())


def read_field(folder: Path, seed: int) -> tuple[Timed, list[str]]:
    """Read the training half of what make_field_recordings wrote. Also return the recordings' names."""
    listened, marks, truth = (pl.read_csv(folder / f"{name}.csv") for name in ("listened", "events", "truth"))
    clips, people = (sorted(set(listened[column])) for column in ("clip", "annotator"))

    def codes(column, names):
        return column.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)

    def spans(rows):
        return Spans.of(
            codes(rows["clip"], clips), rows["start"], rows["end"], codes(rows["tag"], field.TAGS)
        )

    marking = Marking(
        codes(listened["clip"], clips),
        codes(listened["annotator"], people),
        np.ones((len(listened), len(field.TAGS)), bool),
        spans(marks),
        codes(marks["annotator"], people),
        np.full(len(clips), float(field.SECONDS)),
        len(people),
    )
    rng = np.random.default_rng(seed).spawn(2)[1]
    planted = planted_hit_rates([field.Annotator(rng) for _ in people])
    return Timed(marking, spans(truth.filter(pl.col("clip").is_in(clips))), planted), clips
