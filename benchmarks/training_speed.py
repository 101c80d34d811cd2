"""A training step at 100 and 10,000 annotators beside Crowd-Kit, and a whole run beside scikit-learn.

Both sides get one thread, and CPU time is counted.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from crowdkit.learning import CrowdLayer as PeerLayer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.training_data import embedded, options, read_campaign
from earwitness_worker.consensus import Votes, fit
from earwitness_worker.tagging.fitting.features import PcaFeatures
from earwitness_worker.tagging.fitting.linear import PRIOR_DEVIATIONS, LinearLearner, linear_schedule
from earwitness_worker.tagging.fitting.loop import Loop, Roles
from earwitness_worker.tagging.fitting.objectives import CrowdLayer
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.training import train

CLIPS, PER_CLIP, TAGS, WIDTH, BATCH = 4096, 5, 10, 512, 256
POOLS = (100, 10_000)
Step = Callable[[np.ndarray], object]


def our_step(features: PcaFeatures, votes: Votes, folds: bool) -> Step:
    roles = (
        Roles.cross_validating(np.arange(CLIPS) % 5) if folds else Roles.holding_out(np.zeros(CLIPS, bool))
    )
    deviations = PRIOR_DEVIATIONS if folds else PRIOR_DEVIATIONS[:1]
    learner = LinearLearner(features, roles.learners.shape[1], torch.zeros(TAGS), deviations)
    loop = Loop(
        learner, CrowdLayer(votes, np.full((CLIPS, TAGS), -1, np.int8)), roles, linear_schedule(CLIPS)
    )
    return lambda clips: loop.step(next(learner.logits([clips])), clips, 0.1)


def peer_step(features: PcaFeatures, votes: Votes, kind: str) -> Step:
    head, layer = torch.nn.Linear(WIDTH, TAGS), PeerLayer(TAGS, votes.n_annotators, kind)
    optimizer = torch.optim.Adam([*head.parameters(), *layer.parameters()])
    annotator = torch.from_numpy(votes.annotator).long().view(CLIPS, -1)
    answer = torch.from_numpy(votes.answer).float().view(CLIPS, -1, TAGS)

    def step(clips: np.ndarray) -> None:
        heard = head(features.rows[clips]).sigmoid().repeat_interleave(PER_CLIP, 0)
        chance = layer(heard, annotator[clips].flatten()).clamp(1e-4, 1 - 1e-4)
        torch.nn.functional.binary_cross_entropy(chance, answer[clips].flatten(0, 1)).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def time_steps() -> None:
    rng = np.random.default_rng(0)
    features = PcaFeatures(list(rng.standard_normal((CLIPS, 1, WIDTH), np.float32)), seed=0)
    clip, ticks = np.arange(CLIPS).repeat(PER_CLIP), rng.random((CLIPS * PER_CLIP, TAGS)) < 0.2
    crowds = [
        Votes(
            clip,
            np.concatenate([rng.choice(pool, PER_CLIP, False) for _ in range(CLIPS)]),
            ticks,
            CLIPS,
            pool,
        )
        for pool in POOLS
    ]
    makers = {
        "crowd, one classifier": partial(our_step, folds=False),
        "crowd, 36 side by side": partial(our_step, folds=True),
        "Crowd-Kit, vectors": partial(peer_step, kind="vw"),
        "Crowd-Kit, matrices": partial(peer_step, kind="mw"),
    }
    print(f"median ms a step with {POOLS} annotators, and the ratio")
    for name, make in makers.items():
        steps = [make(features, votes) for votes in crowds]
        times = [
            [seconds(partial(step, rng.choice(CLIPS, BATCH, False))) for step in steps] for _ in range(100)
        ]
        few, many = 1000 * np.median(times, 0)
        print(f"{name:24}{few:7.2f}{many:7.2f}{many / few:6.2f}", flush=True)


def time_training(folder: Path, work: Path) -> None:
    vectors, campaign = embedded(folder, work).vectors, read_campaign(folder)
    assert vectors is not None
    library, training = FolderLibrary(folder / "audio", work), np.array(campaign.splits) == "train"
    labels = fit(campaign.votes, "mace").labels[training]
    for setup in ("joint", "crowd", "baseline"):
        settings = TrainSettings("whisper", setup=setup, use_gold=False)
        print(
            f"{setup:24}{seconds(partial(train, campaign, settings, library, Runtime())):7.1f} s", flush=True
        )
    standard = StandardScaler().fit_transform(vectors[training])
    peer = sum(seconds(partial(LogisticRegressionCV().fit, standard, column)) for column in labels.T)
    print(f"{'LogisticRegressionCV':24}{peer:7.1f} s")


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("soundscapes", type=Path, nargs="?", help="a folder from make_soundscapes.py")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        torch.set_num_threads(1)
        time_steps()
        if arguments.soundscapes:
            time_training(arguments.soundscapes, arguments.work)


if __name__ == "__main__":
    main()
