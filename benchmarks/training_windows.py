"""Hide each ESC-10 test clip in 25 s of faint noise, and scan that with windows of several lengths."""

import io
from dataclasses import replace

import numpy as np
import soundfile

from benchmarks.training_data import options, read_campaign
from earwitness.audio import decode
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.training import train

RATE, SECONDS = 16_000, 25


def hidden(library: FolderLibrary, key: str, rng: np.random.Generator) -> bytes:
    with library.open(key) as file:
        clip = decode(file, RATE, 60)
    wave, out = rng.normal(0, 0.001, SECONDS * RATE), io.BytesIO()
    start = rng.integers(len(wave) - len(clip))
    wave[start : start + len(clip)] += clip
    soundfile.write(out, wave.clip(-1, 1), RATE, format="WAV")
    return out.getvalue()


def main() -> None:
    arguments = options(__doc__).parse_args()
    folder, rng = arguments.shared / "data" / "esc10", np.random.default_rng(0)
    campaign, library = read_campaign(folder), FolderLibrary(folder / "audio", arguments.work)
    tagger = train(campaign, TrainSettings("whisper", use_gold=False), library, Runtime()).tagger
    test = [clip for clip, split in enumerate(campaign.splits) if split == "test"]
    recordings = [hidden(library, campaign.audio[clip], rng) for clip in test]
    for seconds in (10, 5):
        scanner = replace(tagger, window_seconds=seconds)
        found = [scanner.predict(io.BytesIO(data))["tags"] for data in recordings]
        given, truth = (
            np.array([[tag in tags for tag in campaign.tags] for tags in found]),
            campaign.gold[test] == 1,
        )
        right, false = (given & truth).sum(), (given & ~truth).sum()
        print(f"{seconds} s: {right} of {truth.sum()} found, {false} false tags")


if __name__ == "__main__":
    main()
