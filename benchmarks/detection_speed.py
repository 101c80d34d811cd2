"""Time a scan with a detector, beside one in overlapping windows as models of the first release make it."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.tagger import Tagger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a downloaded whisper or passt model")
    parser.add_argument("recording", type=Path)
    arguments = parser.parse_args()
    new = Tagger.load(arguments.model)
    plain = load_backbone(new.backbone, Runtime(), new.variant, new.precision)
    for name, tagger in ("frames", new), ("windows", replace(new, detector=None, embedder=plain)):
        for _ in range(2):  # the first compiles the network
            began = time.perf_counter()
            seconds = tagger.predict(arguments.recording)["duration"]
        print(f"{name}: {(time.perf_counter() - began) * 3600 / seconds:.1f} s for an hour", flush=True)


if __name__ == "__main__":
    main()
