"""A simulated campaign with times, a ring of three accounts, and one annotator who turns random."""

from datetime import UTC, datetime, timedelta

import numpy as np

TAGS = ["robin", "wren", "owl", "rain", "traffic"]
RING = ["ring-a", "ring-b", "ring-c"]
CLIPS, START = 300, datetime(2026, 5, 1, tzinfo=UTC)
TURNING_POINT = START + timedelta(hours=2 * 200)


def campaign(seed=0):
    """Return each clip's tags, and the annotations as the API takes them."""
    rng, truth, answers = np.random.default_rng(seed), {}, []
    for index in range(CLIPS):
        clip, present = f"clip-{index:03}.wav", rng.random(len(TAGS)) < 0.3
        time, noise = START + timedelta(hours=2 * index), rng.random((2, len(TAGS))) < 0.3
        heard = rng.random((4, len(TAGS))) < np.where(present, 0.85, 0.04)
        ticks = {f"honest-{who}": row for who, row in zip(rng.permutation(10), heard[:3], strict=False)}
        ticks["turncoat"] = heard[3] if time < TURNING_POINT else noise[0]
        ticks |= dict.fromkeys(RING * (index % 5 < 2), noise[1])
        truth[clip] = np.array(TAGS)[present].tolist()
        answers += [
            {
                "clip": clip,
                "annotator": name,
                "tags": np.array(TAGS)[row].tolist(),
                "answered_at": time.isoformat(),
                "seconds": 0.5 if name in RING else 6.0,
                "round": ["pilot", "main", "last"][3 * index // CLIPS],
            }
            for name, row in ticks.items()
        ]
    return truth, answers
