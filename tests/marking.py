"""A small simulated crowd that marks events in time."""

import numpy as np

from tests.service import TAGS

# The share of events found, inventions in a recording, and seconds late.
PEOPLE = {
    "keen": (0.95, 0, 0),
    "good": (0.9, 0.2, 0),
    "late": (0.9, 0, 0.3),
    "expert": (0.5, 0, 0),
    "wild": (0.2, 8, 0),
}


def mark(start, end, tag=TAGS[0], **band):
    return {"start": start, "end": end, "tag": tag, **band}


def simulate(recordings=12, seed=0):
    """Return gold and answers for recordings of two minutes, in each of which every tag occurs."""
    rng, gold, answers = np.random.default_rng(seed), [], []
    for number in range(recordings):
        starts = np.arange(12) * 10 + rng.uniform(1, 6, 12)
        true = [mark(round(s, 2), round(s + 2, 2), TAGS[i % 3]) for i, s in enumerate(starts.tolist())]
        gold.append({"clip": (clip := f"night-{number}.wav"), "events": true})
        for name, (found, inventions, lag) in PEOPLE.items():
            seen = [(e["start"] + lag + rng.normal(0, 0.05), e["tag"]) for e in true if rng.random() < found]
            seen += [
                (s, str(rng.choice(TAGS))) for s in rng.uniform(0, 115, rng.poisson(inventions)).tolist()
            ]
            events = [mark(round(s, 2), round(s + rng.normal(2, 0.05), 2), tag) for s, tag in seen]
            answers.append({"clip": clip, "annotator": name, "events": events})
    return gold, answers


def fill(project):
    gold, answers = simulate()
    project.post("/annotations", {"annotations": answers})
    return gold
