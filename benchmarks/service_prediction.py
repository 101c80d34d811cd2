"""Time one warm prediction of a 10 s clip over HTTP, beside the model's own time and hear21passt's."""

import io
import statistics
import time

import torch

from benchmarks.passt_peer import hear21passt_model, on_openvino
from benchmarks.service_data import options, service
from earwitness.audio import decode
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.tagger import Tagger
from tests.sounds import encode, fill, wave
from tests.weights import passt_checkpoint

CLIP = encode(wave(["siren"], seconds=10, rate=32_000), 32_000)


def compare(api, backbone: str, rounds: int) -> None:
    project = api.project()
    fill(project, clips=12)
    model = project.run("/models", {"backbone": backbone})["model"]
    stored = project.get(f"/models/{model}/file").content
    tagger = Tagger.from_bytes(stored, Runtime(passt_weights=passt_checkpoint()))
    calls = {
        "over HTTP": lambda: api.http.post(f"{project.prefix}/predictions", files={"file": CLIP}).json()[
            "scores"
        ],
        "the model alone": lambda: tagger.predict(io.BytesIO(CLIP)),
    }
    if backbone == "passt":
        model = hear21passt_model(passt_checkpoint())
        peers = {"as shipped": torch.inference_mode()(model), "on OpenVINO": on_openvino(model)}
        for name, peer in peers.items():
            calls[f"hear21passt {name}"] = lambda peer=peer: peer(
                torch.from_numpy(decode(io.BytesIO(CLIP), 32_000, 60))[None]
            )
    times = {name: [] for name in calls}
    for _ in range(rounds + 2):  # in turn, so that a noisy spell falls on all alike; two rounds warm up
        for name, call in calls.items():
            time.sleep(0.2)  # lets the last one's compute threads stop spinning
            started = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - started)
    medians = {name: statistics.median(taken[2:]) for name, taken in times.items()}
    for name, seconds in medians.items():
        print(
            f"{backbone}, {name}: {seconds * 1000:.0f} ms, {seconds / medians['the model alone']:.2f} times"
        )


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="for PaSST")
    arguments = parser.parse_args()
    with service(arguments.mode, passt_weights=passt_checkpoint()) as running:
        compare(running.api, "whisper", 21)
        compare(running.api, "passt", arguments.rounds)
