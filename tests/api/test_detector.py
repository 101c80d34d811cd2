"""From long recordings and timed marks to events in new audio, with no step in between."""

import numpy as np
import pytest
import soxr

from tests.marking import mark
from tests.service import TAGS
from tests.sounds import RATE, encode, wave

pytestmark = pytest.mark.parametrize("new_settings", ["sqlite"], indirect=True)


def night(events, seconds, seed):
    samples = wave((), seconds, seed)
    for event in events:
        tone = wave([event["tag"]], event["end"] - event["start"], seed) / 3
        samples[round(event["start"] * RATE) :][: len(tone)] += tone
    return samples


def spans(found):
    return [(event["tag"], pytest.approx([event["start"], event["end"]], abs=0.2)) for event in found]


def test_marks_on_long_recordings_train_a_detector(project, whisper):
    rng, answers, files = np.random.default_rng(0), [], {}
    for number in range(5):
        starts = (np.arange(6) * 3.2 + rng.uniform(0, 1.5, 6)).round(2).tolist()
        events = [mark(at, at + rng.choice([0.5, 1]), TAGS[index % 2]) for index, at in enumerate(starts)]
        files[name := f"night-{number}.wav"] = encode(night(events, 20, number))
        answers += [{"clip": name, "annotator": who, "events": events} for who in "abc"]
    project.post("/annotations", {"annotations": answers})
    project.upload(files)
    model = project.get(f"/models/{project.run('/models', {'backbone': 'whisper'})['model']}")
    assert model["training"]["chosen"]["timed_tags"] == TAGS
    assert model["training"]["chosen"]["unlearned_tags"] == TAGS[2:]
    assert model["metrics"]["test"]["consensus"]["macro"]["recall"] == 1

    true = [mark(2.3, 2.9), mark(9.5, 10.6, TAGS[1]), mark(12, 12.5)]  # one crosses two windows
    samples = night(true, 13.04, 9)
    found = project.predict(encode(samples))
    assert spans(found["events"]) == [(each["tag"], [each["start"], each["end"]]) for each in true]
    assert found["notices"] == [] and "candidates" not in found
    faint = project.predict(encode(samples / 32, subtype="FLOAT"))
    assert spans(faint["events"]) == [(each["tag"], [each["start"], each["end"]]) for each in found["events"]]
    assert project.predict(encode(np.zeros(RATE)))["scores"] == pytest.approx(
        dict.fromkeys(TAGS, 0), abs=1e-6
    )

    narrow = project.predict(encode(soxr.resample(samples[: 3 * RATE], RATE, 8000), 8000))
    assert "sample rate" in narrow["notices"][0]
    page = project.http.get(f"{project.prefix.removeprefix('/v1')}/tag", params={"prediction": narrow["id"]})
    assert "sample rate" in page.text
