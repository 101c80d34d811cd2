"""Time segments at the start and at the end of a three-hour recording, through a running service."""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import numpy as np
import soundfile

from earwitness import audio
from earwitness.client import Client
from earwitness.segments import Span
from earwitness.settings import Settings
from earwitness.spans import Cutter, key_of
from earwitness.storage import Storage
from tests import servers
from tests.service import served

RATE, MINUTES, SECONDS, REPEATS = 48_000, 180, 10, 15


def write(path: Path) -> None:
    """Stereo noise whose level varies, so that a FLAC file's bytes are not spread evenly over time."""
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 1, (60 * RATE, 2)).astype(np.float32)
    with soundfile.SoundFile(path, "w", RATE, 2, "PCM_16") as file:
        for level in 10 ** rng.uniform(0.5, 3.5, MINUTES):
            file.write((noise * level).astype(np.int16))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, nargs="+", help="a .wav or .flac; written if it is missing")
    parser.add_argument("--s3", action="store_true", help="keep the audio in a local SeaweedFS")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        settings = {"data_dir": Path(stack.enter_context(tempfile.TemporaryDirectory()))}
        if arguments.s3:
            os.environ.update(stack.enter_context(servers.running(servers.SeaweedFs)).variables)
            settings["storage_url"] = "s3://earwitness"
        api = stack.enter_context(served(**settings))
        project = stack.enter_context(Client(str(api.http.base_url))).create_project("long")
        cutter = Cutter(Storage(Settings(**settings)))
        for path in arguments.recordings:
            if not path.exists():
                write(path)
            began = time.perf_counter()
            project.clips.upload(path)
            peak = Path(f"/proc/{api.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            took = time.perf_counter() - began
            print(
                f"{path.name}: {path.stat().st_size / 1e9:.2f} GB uploaded in {took:.0f} s; "
                f"the service's peak is {int(peak) // 1024} MB"
            )
            project.clips.cut(SECONDS, clips=[path.name])
            sha256 = project.clips.get(path.name)["audio"]["sha256"]

            def play(start: int, name: str = path.name) -> None:
                clip = quote(f"{name}#t={start},{start + SECONDS}")
                api.http.get(f"/projects/long/sound?clip={clip}").raise_for_status()

            def decode(start: int, key: str = sha256) -> None:
                with cutter.open(key_of(key, Span(start, start + SECONDS), True)) as file:
                    audio.decode(file, 32_000, SECONDS + 1)

            for action in (play, decode):
                times = [[], []]
                for turn in range(
                    REPEATS
                ):  # a minute apart, so that no segment's bytes are kept from the last
                    for kept, start in zip(times, (60 * turn, 60 * (MINUTES - turn) - SECONDS), strict=True):
                        began = time.perf_counter()
                        action(start)
                        kept.append(time.perf_counter() - began)
                first, last = (1000 * statistics.median(kept) for kept in times)
                print(
                    f"  {action.__name__}: start {first:.0f} ms, end {last:.0f} ms, ratio {last / first:.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
