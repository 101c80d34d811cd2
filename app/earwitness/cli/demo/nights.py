"""Long recordings, and the Raven tables that simulated annotators make of them."""

import io
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator

from earwitness.cli.demo import sounds
from earwitness.cli.demo.campaign import ANNOTATORS, Habits

NIGHTS = 4
PARTS = 20  # each is one clip's length, with one call or none
CALL_SHARE = 0.4
BANDS = {"owl": (250, 900), "frog": (100, 1500)}
MARKERS = ("simulated-expert", "simulated-careful-1", "simulated-eager", "simulated-hasty")
AUDIBLE = 0.04  # above the breeze, and below the faintest call
COLUMNS = ("Selection", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)", "Species")

Call = tuple[float, float, str]


def write(folder: Path) -> None:
    rng = np.random.default_rng(2)
    (folder / "nights").mkdir()
    for number in range(1, NIGHTS + 1):
        tags = [[_any_tag(rng)] if rng.random() < CALL_SHARE else [] for _ in range(PARTS)]
        parts = record(folder / "nights" / f"night-{number}.wav", tags, rng)
        for name in MARKERS:
            marks = _marks(ANNOTATORS[name], tags, parts, rng)
            _write_selections(folder / "raven" / name / f"night-{number}.Table.1.selections.txt", marks)


def record(path: Path, tags: list[list[str]], rng: Generator) -> list[sounds.Wave]:
    """Write a recording with one clip's length for each entry of `tags`, and return those parts."""
    parts = [soundfile.read(io.BytesIO(sounds.record(present, rng)))[0] for present in tags]
    soundfile.write(path, np.concatenate(parts), sounds.RATE)
    return parts


def _any_tag(rng: Generator) -> str:
    return str(rng.choice(list(BANDS)))


def _marks(habits: Habits, tags: list[list[str]], parts: list[sounds.Wave], rng: Generator) -> list[Call]:
    marks = []
    for number, (present, wave) in enumerate(zip(tags, parts, strict=True)):
        if rng.random() < (habits.hit_rate if present else habits.false_alarm_rate):
            span = np.flatnonzero(np.abs(wave) > AUDIBLE)[[0, -1]] / sounds.RATE if present else (0.6, 1.2)
            edges = np.clip(span + rng.uniform(0, 0.15, 2) * (-1, 1), 0, sounds.SECONDS)
            start, end = (number * sounds.SECONDS + edges).round(3).tolist()
            marks.append((start, end, present[0] if present else _any_tag(rng)))
    return marks


def _write_selections(path: Path, marks: list[Call]) -> None:
    rows = [(number, start, end, *BANDS[tag], tag) for number, (start, end, tag) in enumerate(marks, 1)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [COLUMNS, *rows]))
