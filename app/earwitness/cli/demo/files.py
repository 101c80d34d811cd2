"""The demo's campaign as the files that a labelling lead would have, for the guides."""

import csv
from pathlib import Path

import numpy as np

from earwitness.cli.demo import nights
from earwitness.cli.demo.campaign import generate
from earwitness.errors import InvalidInput

# Each entry is one clip's length of the long recording.
NIGHT: list[list[str]] = [[]] * 12 + [["owl"]] * 3 + [[]] * 15


def write(folder: Path, clips: int) -> None:
    if folder.exists():
        raise InvalidInput(f"{folder} exists already. Name a new folder.")
    campaign = generate(clips)
    for number, (clip, audio) in enumerate(campaign.audio.items()):
        (site := folder / "audio" / ("north", "south")[number % 2]).mkdir(parents=True, exist_ok=True)
        (site / clip).write_bytes(audio)

    answers = [
        [row["clip"], row["annotator"], ", ".join(row["tags"]) or "None"] for row in campaign.annotations
    ]
    header = [["Garden survey"], [], ["File Name", "Listener", "Sounds heard"]]
    _write_table(folder / "export.csv", header + answers)
    gold = [[row["clip"], ", ".join(row["tags"])] for row in campaign.gold]
    _write_table(folder / "gold.csv", [["clip", "tags"], *gold])

    nights.record(folder / "night.wav", NIGHT, np.random.default_rng(1))
    nights.write(folder)


def _write_table(path: Path, rows: list[list[str]]) -> None:
    """As Excel saves it in much of Europe."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
