"""Small generated recordings, and campaigns on them with simulated annotators."""

import io

import numpy as np
import soundfile

from tests.service import TAGS

RATE = 16_000
PITCHES = dict(zip(TAGS, (300, 1100, 3400), strict=True))


def wave(tags=(), seconds=0.5, seed=0, rate=RATE):
    """Each tag is a tone of its own, over faint noise."""
    time = np.arange(int(seconds * rate)) / rate
    noise = np.random.default_rng(seed).normal(0, 0.01, len(time))
    return noise + sum(0.2 * np.sin(2 * np.pi * PITCHES[tag] * time) for tag in tags)


def encode(samples, rate=RATE, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def sound(tags=(), seconds=0.5, seed=0):
    return encode(wave(tags, seconds, seed))


def simulate(clips=60, seed=0):
    """Return each clip's true tags, and answers by four careful annotators and a random one."""
    rng = np.random.default_rng(seed)
    truth = {f"clip-{number:03}.wav": [tag for tag in TAGS if rng.random() < 0.4] for number in range(clips)}
    answers = []
    for clip, tags in truth.items():
        for number in range(4):
            answers.append(
                (clip, f"careful-{number}", [t for t in TAGS if (t in tags) != (rng.random() < 0.06)])
            )
        answers.append((clip, "random", [tag for tag in TAGS if rng.random() < 0.5]))
    return truth, answers


def fill(project, clips=60):
    truth, answers = simulate(clips)
    project.annotate(*answers)
    project.upload({name: sound(tags, seed=seed) for seed, (name, tags) in enumerate(truth.items())})
    return truth
