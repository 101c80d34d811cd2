"""Write minute-long recordings with timed truth: real audio, simulated annotators.

Five kinds of ESC-10 sound lie over real background, at 0 to 20 dB above it. Test
recordings share no source with the training ones, their recorders' gain differs by
up to 30 dB, and a third have a background that training never has.

Annotators mark events on the training recordings. They miss faint ones, confuse tags,
mark things that are not there, and each draws edges in a way of their own. One in ten
is careless. Everyone who has a row in listened.csv heard that whole recording.

Writes audio/*.flac, recordings.csv (clip, split, background, gain_db), listened.csv
(clip, annotator), events.csv (clip, annotator, start, end, tag) and truth.csv (clip,
start, end, tag).
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.make_soundscapes import RATE, load_sources, write_csv

SHARES = {"dog bark": 0.35, "rooster": 0.25, "baby cry": 0.2, "person sneeze": 0.12, "chainsaw": 0.08}
TAGS = list(SHARES)
FAMILIAR, UNFAMILIAR = ["rain", "sea waves", "fire crackling", "hiss"], ["helicopter", "clock tick"]
SECONDS, FRAME = 60, RATE // 50
Sources = dict[tuple[str, str], list[np.ndarray]]


class Event(NamedTuple):
    start: float
    end: float
    tag: str
    above_db: float = 0.0


def loudest_stretch(wave: np.ndarray) -> np.ndarray:
    """Cut out the sound around the loudest moment, across pauses of up to 0.4 s."""
    level = np.sqrt((wave.reshape(-1, FRAME) ** 2).mean(1))
    active = np.flatnonzero(level > level.max() / 8)
    run = next(r for r in np.split(active, np.flatnonzero(np.diff(active) > 20) + 1) if level.argmax() in r)
    return wave[run[0] * FRAME : (run[-1] + 1) * FRAME]


def background(waves: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Cross-fade recordings into a minute whose root mean square is 0.01."""
    track, piece = rng.normal(0, 0.1, (SECONDS + 5) * RATE), np.sqrt(np.hanning(5 * RATE))
    for start in range(0, SECONDS * RATE, 5 * RATE // 2) if waves else []:
        wave = waves[rng.integers(len(waves))]
        track[start : start + len(wave)] += piece * wave / wave.std()
    track = track[2 * RATE : (SECONDS + 2) * RATE]
    return 0.01 * track / track.std()


def record(
    sources: Sources, split: str, kind: str, rng: np.random.Generator
) -> tuple[np.ndarray, list[Event]]:
    track, events = background(sources.get((split, kind), []), rng), []
    for tag in rng.choice(TAGS, rng.poisson(6), p=list(SHARES.values())):
        sound = loudest_stretch(sources[split, tag][rng.integers(len(sources[split, tag]))])
        first, above_db = rng.integers(len(track) - len(sound)), rng.uniform(0, 20)
        new = Event(first / RATE, (first + len(sound)) / RATE, str(tag), above_db)
        apart = all(e.tag != tag or e.start > new.end + 1 or new.start > e.end + 1 for e in events)
        if apart and len(sound) >= 0.25 * RATE:
            track[first : first + len(sound)] += sound * 0.01 * 10 ** (above_db / 20) / sound.std()
            events.append(new)
    return track, sorted(events)


class Annotator:
    def __init__(self, rng: np.random.Generator) -> None:
        careless = rng.random() < 0.1
        self.keenness = rng.normal(-2 if careless else 1.2, 0.8) + rng.normal(0, 0.5, len(TAGS))
        self.inventions = 5.0 if careless else rng.gamma(2, 0.3)  # in a recording
        self.confusion = 0.4 if careless else rng.uniform(0, 0.1)
        self.lag, self.margin = rng.normal(0.1, 0.15), rng.normal(0.15, 0.15)
        self.shakiness = rng.lognormal(-2, 0.5)

    def mark(self, events: list[Event], rng: np.random.Generator) -> Iterator[Event]:
        for event in events:
            if rng.logistic() < self.keenness[TAGS.index(event.tag)] + (event.above_db - 10) / 6:
                start, end = self.lag + rng.standard_t(4, 2) * self.shakiness + event[:2]
                tag = str(rng.choice(TAGS)) if rng.random() < self.confusion else event.tag
                yield Event(start - self.margin, end + self.margin, tag)
        for start in rng.uniform(0, SECONDS - 3, rng.poisson(self.inventions)):
            yield Event(start, start + rng.uniform(0.3, 3), str(rng.choice(TAGS)))


def cells(event: Event) -> list[str]:
    start = min(max(event.start, 0), SECONDS - 0.1)
    return [f"{start:.3f}", f"{min(max(event.end, start + 0.1), SECONDS):.3f}", event.tag]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    for name, default in {"train": 120, "test": 60, "annotators": 20, "per-clip": 3, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    rng, vote_rng = np.random.default_rng(args.seed).spawn(2)
    sources, crowd = load_sources(), [Annotator(vote_rng) for _ in range(args.annotators)]
    (args.out / "audio").mkdir(parents=True, exist_ok=True)
    recordings, listened, marks, truth = [], [], [], []
    for number, split in enumerate(["train"] * args.train + ["test"] * args.test):
        name, kinds = f"field-{number:04d}.flac", FAMILIAR + UNFAMILIAR * (split == "test")
        kind, gain_db = kinds[number % len(kinds)], rng.uniform(-24, 6) if split == "test" else 0.0
        track, events = record(sources, split, kind, rng)
        soundfile.write(args.out / "audio" / name, np.clip(track * 10 ** (gain_db / 20), -1, 1), RATE)
        recordings.append([name, split, kind, f"{gain_db:.1f}"])
        truth += [[name, *cells(event)] for event in events]
        for who in vote_rng.choice(args.annotators, args.per_clip, replace=False) if split == "train" else []:
            listened.append([name, f"a{who:03d}"])
            marks += [[*listened[-1], *cells(event)] for event in crowd[who].mark(events, vote_rng)]
    write_csv(args.out / "recordings.csv", ["clip", "split", "background", "gain_db"], recordings)
    write_csv(args.out / "listened.csv", ["clip", "annotator"], listened)
    write_csv(args.out / "events.csv", ["clip", "annotator", "start", "end", "tag"], marks)
    write_csv(args.out / "truth.csv", ["clip", "start", "end", "tag"], truth)


if __name__ == "__main__":
    main()
