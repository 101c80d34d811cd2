"""Write a tagging campaign with known truth: real audio, simulated annotators.

Clips are 10 s mixtures of ESC-10 recordings, with tag frequencies as skewed as
those of the MATS data. Quiet events are missed more often, skill varies by
annotator and tag, and 7% of annotators tick at random. Training and test clips
share no source recording.

Writes audio/*.flac, clips.csv (clip, split), votes.csv (clip, annotator, tags)
and gold.csv (clip, tags); tags are joined by "|".
"""

import argparse
import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.data_folder import find

PREVALENCE = {
    "rain": 0.49, "clock tick": 0.33, "sea waves": 0.28, "fire crackling": 0.17,
    "dog bark": 0.16, "baby cry": 0.03, "helicopter": 0.03, "rooster": 0.02,
    "chainsaw": 0.02, "person sneeze": 0.02,
}  # fmt: skip
TAGS = list(PREVALENCE)
FOLDS = {"train": "123", "test": "45"}
RATE = 16_000
SOURCE, CLIP = 5 * RATE, 10 * RATE
QUIETEST_DB = -18


def load_sources() -> dict[tuple[str, str], list[np.ndarray]]:
    """Return ESC-10 recordings by (split, tag), levelled by their loudest 0.1 s."""
    sources: dict[tuple[str, str], list[np.ndarray]] = {}
    esc10 = find("esc10")
    with (esc10 / "gold.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            wave, rate = soundfile.read(esc10 / "audio" / row["clip"], always_2d=True)
            wave = np.pad(soxr.resample(wave.mean(1), rate, RATE), (0, SOURCE))[:SOURCE]
            loudest = np.sqrt((wave**2).reshape(50, -1).mean(1)).max()
            split = "train" if row["clip"][0] in FOLDS["train"] else "test"
            sources.setdefault((split, row["tag"]), []).append(wave / (loudest + 1e-6))
    return sources


def mix(events: Iterable[tuple[np.ndarray, float]], rng: np.random.Generator) -> np.ndarray:
    """Place each (recording, gain in dB) at a random time over faint noise."""
    clip = rng.normal(0, 0.01, CLIP)
    for wave, gain_db in events:
        start = rng.integers(CLIP - SOURCE)
        clip[start : start + SOURCE] += wave * 10 ** (gain_db / 20)
    return np.clip(0.1 * clip, -1, 1)


def simulate_votes(
    truth: np.ndarray, gain_db: np.ndarray, pool: int, per_clip: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return who answered (clips, per_clip) and what they ticked (clips, per_clip, tags)."""
    clips, tags = truth.shape
    who = np.stack([rng.choice(pool, per_clip, replace=False) for _ in range(clips)])
    salience = (gain_db - QUIETEST_DB / 2) / 6 + rng.normal(0, 0.7, truth.shape)
    hit = rng.normal(0, 0.8, (pool, 1)) + rng.normal(0, 0.5, (pool, tags)) + rng.normal(0, 0.4, tags)
    alarm = rng.normal(-4, 0.8, (pool, 1)) + rng.normal(0, 0.4, (pool, tags))
    alarm += 0.5 * np.log(np.array(list(PREVALENCE.values())) / 0.2)
    chance = 1 / (1 + np.exp(-np.where(truth[:, None], salience[:, None] + hit[who], alarm[who])))
    careless, tick_rate = rng.random(pool) < 0.07, rng.uniform(0, 0.3, pool)
    chance = np.where(careless[who, None], tick_rate[who, None], chance)
    return who, rng.random(chance.shape) < chance


def joined(ticks: np.ndarray) -> str:
    return "|".join(TAGS[k] for k in np.flatnonzero(ticks))


def write_csv(path: Path, header: list[str], rows: Iterable[Iterable[str]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    for name, default in {"train": 1772, "test": 800, "annotators": 133, "per-clip": 5, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()

    audio_rng, vote_rng = np.random.default_rng(args.seed).spawn(2)
    splits = ["train"] * args.train + ["test"] * args.test
    names = [f"scape-{i:05d}.flac" for i in range(len(splits))]
    truth = audio_rng.random((len(names), len(TAGS))) < list(PREVALENCE.values())
    gain_db = audio_rng.uniform(QUIETEST_DB, 0, truth.shape)

    sources = load_sources()
    (args.out / "audio").mkdir(parents=True, exist_ok=True)
    for i, (name, split) in enumerate(zip(names, splits, strict=True)):
        present = [(sources[split, TAGS[k]], gain_db[i, k]) for k in np.flatnonzero(truth[i])]
        events = [(waves[audio_rng.integers(len(waves))], gain) for waves, gain in present]
        soundfile.write(args.out / "audio" / name, mix(events, audio_rng), RATE)

    who, ticks = simulate_votes(truth, gain_db, args.annotators, args.per_clip, vote_rng)
    votes = ((names[i], f"a{who[i, j]:04d}", joined(ticks[i, j])) for i, j in np.ndindex(who.shape))
    write_csv(args.out / "votes.csv", ["clip", "annotator", "tags"], votes)
    write_csv(args.out / "gold.csv", ["clip", "tags"], zip(names, map(joined, truth), strict=True))
    write_csv(args.out / "clips.csv", ["clip", "split"], zip(names, splits, strict=True))


if __name__ == "__main__":
    main()
