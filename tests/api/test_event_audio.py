import numpy as np

from tests.marking import mark
from tests.service import TAGS
from tests.sounds import encode, wave

PEOPLE = ["a", "b", "c", "d"]
AGREED, FAINT = range(8), 8  # of each recording's 20 seconds; in the others, somebody marks plain noise


def test_the_audio_tells_a_lone_hit_from_an_invention(project, whisper):
    rng, answers, files = np.random.default_rng(0), [], {}
    for night in range(6):
        name = f"night-{night}.wav"
        seconds = [wave(TAGS[:1] * (at <= FAINT), 1, seed=20 * night + at) for at in range(20)]
        files[name] = encode(np.concatenate(seconds))
        for seat, who in enumerate(PEOPLE):
            marked = [at for at in range(20) if at in AGREED or (at + night) % 4 == seat]
            events = [mark(*(at + rng.normal([0.25, 0.75], 0.02)).tolist()) for at in marked]
            answers.append({"clip": name, "annotator": who, "events": events})
    project.post("/annotations", {"annotations": answers})
    project.upload(files)

    def found(**options):
        project.run("/consensus", options)
        return [int(event["start"]) for event in project.all("/events")]

    def chances():
        lone = [event for event in project.all("/events", threshold=0) if event["start"] > FAINT]
        return [
            [e["probability"] for e in lone if (int(e["start"]) == FAINT) == real] for real in (True, False)
        ]

    assert found() == [*AGREED] * 6
    hits, inventions = chances()
    assert min(hits) < max(inventions)
    assert set(AGREED) <= set(found(backbone="whisper")) <= {*AGREED, FAINT}
    hits, inventions = chances()
    assert np.median(hits) > 3 * np.median(inventions)

    refused = project.wait(project.post("/consensus", {"backbone": "mel-cnn"}, 202))
    assert "cannot judge timed marks" in str(refused["error"])
