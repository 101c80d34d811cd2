"""BirdNET as a backbone: its speed beside its makers' way of embedding, and a tagger on ESC-10."""

import time
from pathlib import Path

import numpy as np
from birdnet.core.backends import load_lib_litert_model

from benchmarks.data_folder import find
from benchmarks.training_data import map_and_f1, options, read_campaign
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.training import train

EMBEDDING = 545  # the tensor that the makers' library reads


def speed(runtime: Runtime, weights: Path) -> None:
    ours, theirs = load_backbone("birdnet", runtime), load_lib_litert_model(weights, True, True)
    times, gap = [], 0.0
    for wave in np.random.default_rng(0).normal(0, 0.1, (15, 144_000)).astype(np.float32):
        start = time.process_time()
        found = ours.embed([wave])
        middle = time.process_time()
        theirs.set_tensor(0, wave[None])
        theirs.invoke()
        times.append((middle - start, time.process_time() - middle))
        gap = max(gap, abs(found - theirs.get_tensor(EMBEDDING)).max())
    own, other = 1000 * np.median(times, axis=0)
    print(f"ms of CPU for 3 s: {own:.0f}; birdnet library {other:.0f}; largest gap {gap:.1e}", flush=True)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("weights", type=Path, help="the .tflite file")
    arguments = parser.parse_args()
    runtime = Runtime("cpu", birdnet_weights=arguments.weights)
    speed(runtime, arguments.weights)
    library = FolderLibrary(find("esc10") / "audio", arguments.work)
    settings = TrainSettings("birdnet", use_gold=False)
    trained = train(read_campaign(find("esc10"), single=True), settings, library, runtime)
    print("mAP {:.3f}, macro F1 {:.3f}".format(*map_and_f1(trained)))
    print(f"Accuracy {trained.metrics['test']['gold']['micro']['f1']:.3f}")


if __name__ == "__main__":
    main()
