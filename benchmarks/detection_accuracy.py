"""Train on field recordings' marks, or on tags of their 10 s segments, and find the test events."""

import io
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import soundfile

from benchmarks import make_field_recordings as field
from benchmarks.events_data import read_field
from benchmarks.training_data import options
from earwitness.timeline import ENOUGH_SECONDS
from earwitness_worker.consensus import Votes
from earwitness_worker.consensus.events import Spans, fit_events, score_events
from earwitness_worker.tagging.campaign import UNKNOWN, Campaign
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.timing import Timing
from earwitness_worker.tagging.training import train

SEGMENT = 10
PARTS = field.SECONDS // SEGMENT


@dataclass(frozen=True)
class Segments(FolderLibrary):
    """A key is a file's name, `#t=` and the number of a segment."""

    def _source(self, key):
        return super()._source(key.partition("#t=")[0])

    def open(self, key):
        wave, rate = soundfile.read(self._source(key))
        return as_file(wave.reshape(PARTS, -1)[int(key.partition("#t=")[2])], rate)


def as_file(wave, rate, subtype="PCM_16"):
    soundfile.write(file := io.BytesIO(), wave, rate, subtype, format="WAV")
    return file


def in_segments(spans):
    """Return the rows and the segments that they reach, with their times there."""
    row, part = np.nonzero(
        (spans.start[:, None] < SEGMENT * np.arange(1, PARTS + 1))
        & (spans.end[:, None] > SEGMENT * np.arange(PARTS))
    )
    order = np.argsort(spans.clip[row] * PARTS + part, kind="stable")
    row, part = row[order], part[order]
    start, end = ((edge[row] - part * SEGMENT).clip(0, SEGMENT) for edge in (spans.start, spans.end))
    return row, Spans.of(spans.clip[row] * PARTS + part, start, end, spans.tag[row])


def campaign_of(marking, names):
    """Each listener ticks, on each segment, the tags that they marked in it."""
    row, marks = in_segments(marking.marks)
    enough = marks.length >= np.minimum(ENOUGH_SECONDS, marking.marks.length[row] / 2)
    ticks = np.zeros((len(names) * PARTS, marking.n_annotators, len(field.TAGS)), np.int8)
    ticks[marks.clip[enough], marking.marked_by[row[enough]], marks.tag[enough]] = 1
    clip, who = (marking.clip[:, None] * PARTS + np.arange(PARTS)).ravel(), marking.annotator.repeat(PARTS)
    keys = [f"{name}#t={part}" for name in names for part in range(PARTS)]
    return Campaign(
        tags=field.TAGS,
        votes=Votes(clip, who, ticks[clip, who], len(keys), marking.n_annotators, False),
        gold=np.full((len(keys), len(field.TAGS)), UNKNOWN, np.int8),
        audio=keys,
        splits=["train"] * len(keys),
        groups=[None] * len(keys),
    )


def timing_of(marking, clips, _):
    found = fit_events(marking)
    row, events = in_segments(found.candidates)
    timed = np.ones((len(clips), len(field.TAGS)), bool)
    return Timing(timed, np.full(len(clips), float(SEGMENT)), events, found.probability[row])


def spans_of(rows):
    return Spans.of(
        *zip(*((clip, e["start"], e["end"], field.TAGS.index(e["tag"])) for clip, e in rows), strict=True)
    )


def scanned(tagger, openers):
    found = enumerate(tagger.predict_many(openers))
    return spans_of((clip, event) for clip, prediction in found for event in prediction["events"])


def scores(found, truth):
    """Return event F1, segment F1 and the edge error."""
    ours, theirs = (
        {
            (c, t, s)
            for c, t, a, b in zip(e.clip, e.tag, e.start, e.end, strict=True)
            for s in range(int(a), -int(-b // 1))
        }
        for e in (found, truth)
    )
    events = score_events(found, truth)
    return events.f1, 2 * len(ours & theirs) / (len(ours) + len(theirs)), events.edge_error


def same_at_other_gains(tagger, paths):
    """Each recording is turned up until it nearly clips, and then down by 12 and by 42 dB."""

    def at(decibels, subtype, path):
        wave, rate = soundfile.read(path)
        return as_file(wave / abs(wave).max() * 0.97 * 10 ** ((decibels - 12) / 20), rate, subtype)

    usual = scanned(tagger, [partial(at, 0, "PCM_24", path) for path in paths])
    for decibels, subtype in (12, "PCM_24"), (-30, "PCM_24"), (-30, "PCM_16"):
        other = score_events(scanned(tagger, [partial(at, decibels, subtype, path) for path in paths]), usual)
        print(f"{decibels:+} dB, {subtype}: {other.matched} alike of {other.found} and {other.true} events")


def main():
    parser = options(__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="from make_field_recordings")
    parser.add_argument("--backbone", default="whisper")
    parser.add_argument("--gains", type=int, default=0, help="try other gains on so many test recordings")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        timed, names = read_field(folder, 0)
        tests = pl.read_csv(folder / "recordings.csv").filter(split="test").with_row_index()
        rows = pl.read_csv(folder / "truth.csv").join(tests, "clip").iter_rows(named=True)
        truth, paths = (
            spans_of((row["index"], row) for row in rows),
            [folder / "audio" / n for n in tests["clip"]],
        )
        strange = tests["background"].is_in(field.UNFAMILIAR).to_numpy()
        weak, library = (
            campaign_of(timed.marking, names),
            Segments(folder / "audio", arguments.work / folder.name),
        )
        for name, campaign in (
            ("marks", replace(weak, timing=partial(timing_of, timed.marking))),
            ("tags", weak),
        ):
            began = time.process_time()
            tagger = train(campaign, TrainSettings(arguments.backbone), library, Runtime()).tagger
            print(f"{folder} on {name}: trained in {time.process_time() - began:.0f} s of CPU")
            found = scanned(tagger, [partial(path.open, "rb") for path in paths])
            for part, chosen in ("all", strange | True), ("familiar", ~strange), ("unfamiliar", strange):
                figures = scores(found[chosen[found.clip]], truth[chosen[truth.clip]])
                print(
                    "  {:10} event F1 {:.3f}, segment F1 {:.3f}, edges {:.2f} s".format(part, *figures),
                    flush=True,
                )
            if arguments.gains and name == "marks":
                same_at_other_gains(tagger, paths[: arguments.gains])


if __name__ == "__main__":
    main()
