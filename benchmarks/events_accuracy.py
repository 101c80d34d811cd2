"""The consensus of events against votes by frame, on the field recordings and on crowds of another make.

python -m benchmarks.events_accuracy field FOLDER...   # written by make_field_recordings, in order of seed
python -m benchmarks.events_accuracy crowds
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.events_crowds import SCENES, simulate
from benchmarks.events_data import read_field
from earwitness_worker.consensus import Votes, fit
from earwitness_worker.consensus.events import (
    EventHyperparameters,
    Spans,
    fit_events,
    match_events,
    score_events,
)

MOST_FRAMES = 20_000  # in a clip


def by_frame(marking, method, frame):
    """Vote on each frame, and make an event of each run of yeses."""
    marks, frames = marking.marks, int(np.ceil(marking.seconds.max() / frame))
    rows = {pair: row for row, pair in enumerate(zip(marking.clip, marking.annotator, strict=True))}
    yes = np.zeros((len(rows), frames, marking.n_tags), np.int8)
    for clip, who, start, end, tag in zip(
        marks.clip, marking.marked_by, marks.start, marks.end, marks.tag, strict=True
    ):
        yes[
            rows[clip, who], round(start / frame) : max(round(end / frame), round(start / frame) + 1), tag
        ] = 1
    item, who = (marking.clip[:, None] * frames + np.arange(frames)).ravel(), marking.annotator.repeat(frames)
    shape = marking.n_clips * frames, marking.n_annotators
    votes = Votes(item.astype(np.int32), who.astype(np.int32), yes.reshape(len(item), -1), *shape)
    present = (
        (fit(votes, method).probabilities >= 0.5).reshape(marking.n_clips, frames, -1).transpose(0, 2, 1)
    )
    edges = np.diff(present.astype(np.int8), prepend=0, append=0)
    clip, tag, first = np.nonzero(edges > 0)
    return Spans.of(clip, first * frame, np.nonzero(edges < 0)[2] * frame, tag)


def calibration_error(fits):
    """The mean gap, over ten bins of probability, from the share of candidates that a true event meets."""
    chance = np.concatenate([found.probability for found, _ in fits])
    real = np.concatenate(
        [
            np.isin(np.arange(len(found.probability)), match_events(found.candidates, truth, 0.1)[0])
            for found, truth in fits
        ]
    )
    return abs(np.bincount((chance * 9.999).astype(int), chance - real)).sum() / len(chance)


def field(folders, backbone):
    fits = []
    for seed, folder in enumerate(folders):
        timed, names = read_field(folder, seed)
        marking, truth = timed.marking, timed.truth
        found = fit_events(marking)
        fits.append((found, truth))
        rho = spearmanr(found.ratings.hit_rate.value, timed.hit_rate)[0]
        rows = {"events": found.events}
        if backbone:
            from benchmarks.events_audio import listeners

            for name, listen in listeners(marking, folder, names, backbone).items():
                rows[name] = fit_events(marking, listen=listen).events
        else:
            unshifted = EventHyperparameters(usual_lag=0, usual_margin=0)
            rows["no shared habit"] = fit_events(marking, hyperparameters=unshifted).events
            rows |= {method: by_frame(marking, method, 0.05) for method in ("majority", "dawid-skene")}
        for name, events in rows.items():
            score = score_events(events, truth)
            print(
                f"seed {seed}  {name:18} F1 {score.f1:.3f}  edge error {score.edge_error:.3f} s", flush=True
            )
        print(f"seed {seed}  hit rates' rho {rho:.3f}", flush=True)
    print(f"calibration error {calibration_error(fits):.3f}")


def crowds(seeds, peers):
    print("| Crowd | Majority | Dawid-Skene | Events | Calibration error | Error of hit rates |")
    for name, scene in SCENES.items():
        rows, fits = [], []
        frame = max(min(scene.lengths) / 8, scene.seconds / MOST_FRAMES)
        for seed in seeds:
            timed = simulate(scene, seed)
            found = fit_events(timed.marking)
            fits.append((found, timed.truth))
            others = [
                by_frame(timed.marking, method, frame) if peers else Spans.of()
                for method in ("majority", "dawid-skene")
            ]
            scores = [score_events(events, timed.truth).f1 for events in (*others, found.events)]
            rows.append([*scores, np.mean(abs(found.ratings.hit_rate.value - timed.hit_rate))])
        *scores, rates = np.mean(rows, 0)
        print(
            "|",
            " | ".join([name, *(f"{x:.3f}" for x in (*scores, calibration_error(fits), rates))]),
            "|",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", choices=["field", "crowds"])
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--backbone")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    if args.data == "field":
        field(args.folders, args.backbone)
    else:
        crowds(args.seeds, not args.no_peers)


if __name__ == "__main__":
    main()
