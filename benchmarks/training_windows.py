"""Hide each ESC-10 test clip in 25 s of background, and scan that."""

import io
from collections.abc import Callable

import numpy as np
import soundfile
from scipy import signal

from benchmarks.data_folder import find
from benchmarks.training_data import options, read_campaign
from earwitness.audio import decode
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.tagger import Tagger
from earwitness_worker.tagging.training import train

RATE, SECONDS = 16_000, 25
CLOCK = np.arange(SECONDS * RATE) / RATE
AMBIENT = {"rain", "sea waves", "helicopter"}


def backgrounds(ambient: list[np.ndarray], rng: np.random.Generator) -> dict[str, Callable[[], np.ndarray]]:
    """None is made as those in training are."""

    def hiss() -> np.ndarray:
        return rng.normal(size=len(CLOCK))

    def faint(wave: np.ndarray, loudest_db: float = -45) -> np.ndarray:
        return wave / wave.std() * 10 ** (rng.uniform(-70, loudest_db) / 20)

    def band(low: float) -> np.ndarray:
        return signal.sosfilt(signal.butter(2, [low, 4 * low], "band", fs=RATE, output="sos"), hiss())

    def hum() -> np.ndarray:
        return sum(np.sin(100 * np.pi * k * CLOCK) * rng.random() / k for k in range(1, 12)) + 0.03 * hiss()

    def distant() -> np.ndarray:
        wave = ambient[rng.integers(len(ambient))]
        return np.resize(np.append(wave, wave[::-1]), len(CLOCK))

    return {
        "white noise": lambda: 0.001 * hiss(),
        "a band of noise": lambda: faint(band(rng.uniform(100, 1500))),
        "mains hum": lambda: faint(hum()),
        "gusts": lambda: faint(band(20) * (1.3 + np.sin(rng.uniform(1, 3) * CLOCK))),
        "distant real ambience": lambda: faint(distant(), -55),
    }


def hidden(clip: np.ndarray, background: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    start = rng.integers(len(background) - len(clip))
    background[start : start + len(clip)] += clip
    return background


def scanned(tagger: Tagger, wave: np.ndarray) -> list[str]:
    file = io.BytesIO()
    soundfile.write(file, wave.clip(-1, 1), RATE, format="WAV")
    return tagger.predict(file)["tags"]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--backbone", default="whisper")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--single", action="store_true", help="train a single-choice model")
    arguments = parser.parse_args()
    folder, rng = find("esc10"), np.random.default_rng(0)
    campaign = read_campaign(folder, arguments.single)
    library = FolderLibrary(folder / "audio", arguments.work)
    settings = TrainSettings(arguments.backbone, epochs=arguments.epochs, use_gold=False)
    tagger = train(campaign, settings, library, Runtime()).tagger
    test = [clip for clip, split in enumerate(campaign.splits) if split == "test"]
    truth = campaign.gold[test] == 1
    clips = [
        decode(io.BytesIO((library.audio / campaign.audio[clip]).read_bytes()), RATE, 60) for clip in test
    ]

    def report(name: str, waves: list[np.ndarray]) -> None:
        given = np.stack([np.isin(tagger.tags, scanned(tagger, wave)) for wave in waves])
        print(f"{name:24} {(given & truth).sum():3} found, {(given & ~truth).sum():3} false", flush=True)

    print(f"Of {truth.sum()} tags:")
    report("the clips alone", clips)
    report("20 dB softer", [clip / 10 for clip in clips])
    ambient = [clip for clip, row in zip(clips, truth, strict=True) if campaign.tags[row.argmax()] in AMBIENT]
    for name, make in backgrounds(ambient, rng).items():
        report(name, [hidden(clip, make(), rng) for clip in clips])


if __name__ == "__main__":
    main()
