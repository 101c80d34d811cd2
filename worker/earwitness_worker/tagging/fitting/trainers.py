"""The two ways to get from clips to a classifier: on frozen embeddings, or through a network that trains."""

from collections.abc import Iterator
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from earwitness.backbones import takes_vectors
from earwitness.errors import Conflict, Unavailable
from earwitness_worker.tagging.backbones import Backbone, load_backbone, wrap_trained
from earwitness_worker.tagging.backbones.devices import is_out_of_memory
from earwitness_worker.tagging.campaign import Campaign, Floats, Indices, Library, Mask, Progress, Watch
from earwitness_worker.tagging.clips.embeddings import embed_each, embed_keys
from earwitness_worker.tagging.clips.frame_cache import USUAL_WINDOWS
from earwitness_worker.tagging.clips.training_set import TrainingSet
from earwitness_worker.tagging.clips.wave_store import WaveStore
from earwitness_worker.tagging.fitting.calibration import CLEAR_GAIN
from earwitness_worker.tagging.fitting.checkpoints import Checkpoints
from earwitness_worker.tagging.fitting.features import NystromFeatures, PcaFeatures
from earwitness_worker.tagging.fitting.head import Head
from earwitness_worker.tagging.fitting.linear import PRIOR_DEVIATIONS, LinearLearner, linear_schedule
from earwitness_worker.tagging.fitting.loop import NOBODY, Loop, Outcome, Roles, Schedule
from earwitness_worker.tagging.fitting.network import NetworkLearner
from earwitness_worker.tagging.fitting.objectives import Objective
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings

_ENOUGH_VALIDATION = 3000  # clips
_MANY_TAGS = 32  # with more, one fold is enough to choose the regularisation
_FEW_DIMENSIONS = 256  # up to which a kernel is tried as well
_FROM_SCRATCH = Schedule(epochs=30, batch_size=16, learning_rate=2e-3)
_FINE_TUNING = Schedule(epochs=30, batch_size=8, learning_rate=1e-3)


@dataclass(frozen=True)
class Fitted:
    head: Head
    embedder: Backbone | None
    objective: Objective  # with the annotators' layer as trained
    roles: Roles
    outcome: Outcome
    chosen: dict[str, Any]
    features: PcaFeatures | NystromFeatures | None = None  # on a frozen backbone


@dataclass
class Trainer:
    campaign: Campaign
    settings: TrainSettings
    backbone: Backbone | None
    library: Library
    progress: Progress
    watch: Watch

    def present(self) -> Mask:
        """The clips that have audio, or a vector for the `embeddings` backbone."""
        if self.backbone:
            return np.array([key is not None for key in self.campaign.audio], bool)
        assert self.campaign.vectors is not None
        return np.asarray(np.isfinite(self.campaign.vectors).all(1))

    def keys(self, clips: Indices) -> list[str]:
        return [str(self.campaign.audio[clip]) for clip in clips]

    def read(self, clips: Indices) -> Mask:
        """Return which of the clips can be read. Only those may be passed to the other methods."""
        raise NotImplementedError

    def fit(self, data: TrainingSet, objective: Objective) -> Fitted:
        raise NotImplementedError

    def out_of_fold(self, data: TrainingSet, objective: Objective) -> torch.Tensor:
        """Return each clip's logits from a classifier that never saw its fold."""
        raise NotImplementedError

    def embeddings(self, clips: Indices, fitted: Fitted) -> Iterator[Floats]:
        raise NotImplementedError


class FrozenTrainer(Trainer):
    _windows: dict[int, Floats]

    def read(self, clips: Indices) -> Mask:
        if self.backbone:
            keys = self.keys(clips)
            found = embed_keys(self.backbone, keys, self.library, self.progress, USUAL_WINDOWS)
            self._windows = {clip: found[key] for clip, key in zip(clips, keys, strict=True) if key in found}
        else:
            vectors = np.asarray(self.campaign.vectors, np.float32)
            self._windows = {clip: vectors[clip, None] for clip in clips}
        return np.array([clip in self._windows for clip in clips], bool)

    def fit(self, data: TrainingSet, objective: Objective, choices_of: Fitted | None = None) -> Fitted:
        """Choose the features and the regularisation, or keep those of an earlier fit on the same clips."""
        if data.own_validation or not data.fold.any():
            roles = Roles.holding_out(data.validation)
        else:
            roles = Roles.cross_validating(data.fold, _ENOUGH_VALIDATION)
        if choices_of is None:
            return self._choose(data, objective, roles, "training")
        assert choices_of.features
        deviation = choices_of.chosen["regularisation"] ** -0.5
        return self._fit(data, objective, roles, "training", choices_of.features, (deviation,))

    def cross_validate(self, data: TrainingSet, objective: Objective) -> Fitted:
        return self._choose(data, objective, Roles.cross_validating(data.fold), "cross-validating")

    def out_of_fold(self, data: TrainingSet, objective: Objective) -> torch.Tensor:
        return self.cross_validate(data, objective).outcome.held_out

    def embeddings(self, clips: Indices, fitted: Fitted) -> Iterator[Floats]:
        return (self._windows[clip] for clip in clips)

    def _choose(self, data: TrainingSet, objective: Objective, roles: Roles, stage: str) -> Fitted:
        """Fit a linear layer, and on short vectors a kernel too, which must be clearly better to be kept."""
        features = PcaFeatures([self._windows[clip] for clip in data.clips], data.seed)
        linear = self._fit(data, objective, roles, stage, features)
        judged = (roles.judge != NOBODY).sum()
        if len(linear.head.centre) > _FEW_DIMENSIONS or not judged:
            return linear
        kernel = self._fit(data, objective, roles, stage, NystromFeatures(features, data.seed))
        return linear if (linear.outcome.loss - kernel.outcome.loss) * judged < CLEAR_GAIN else kernel

    def _fit(
        self,
        data: TrainingSet,
        objective: Objective,
        roles: Roles,
        stage: str,
        features: PcaFeatures | NystromFeatures,
        deviations: tuple[float, ...] = PRIOR_DEVIATIONS,
    ) -> Fitted:
        schedule = linear_schedule(len(data.clips)).overridden(self.settings)

        def run(roles: Roles) -> tuple[LinearLearner, Objective, Outcome]:
            learner = LinearLearner(features, roles.learners.shape[1], data.starting_logits(), deviations)
            loop = Loop(learner, deepcopy(objective), roles, schedule)
            return learner, loop.objective, loop.run(data.seed, partial(self.progress, stage), self.watch)

        if data.votes.n_tags > _MANY_TAGS and len(deviations) > 1 and roles.judge.max() > 1:
            *_, trial = run(Roles.holding_out(roles.judge == 1))
            deviations = (deviations[trial.candidate],)
        learner, trained, outcome = run(roles)
        chosen = vars(schedule) | {
            "regularisation": 1 / deviations[outcome.candidate] ** 2,
            "kernel": isinstance(features, NystromFeatures),
        }
        head = learner.head(outcome.candidate)
        return Fitted(head, self.backbone, trained, roles, outcome, chosen, features)


class EndToEndTrainer(Trainer):
    backbone: Backbone

    @cached_property
    def _waves(self) -> WaveStore:
        return WaveStore(self.library, self.backbone.rate)

    def read(self, clips: Indices) -> Mask:
        readable = self._waves.fill(keys := self.keys(clips), self.progress)
        return np.array([key in readable for key in keys], bool)

    def fit(self, data: TrainingSet, objective: Objective) -> Fitted:
        votes = data.votes
        checkpoints = Checkpoints.of(
            self.library,
            *(self.settings, self.backbone.weights_hash, self.campaign.tags, self.keys(data.clips)),
            *(votes.clip, votes.annotator, votes.answer, data.gold, data.validation),
        )
        schedule = (_FINE_TUNING if self.backbone.pretrained else _FROM_SCRATCH).overridden(self.settings)
        while schedule.batch_size:
            try:
                with closing(checkpoints):
                    return self._fit(data, objective, schedule, checkpoints)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                schedule = replace(schedule, batch_size=schedule.batch_size // 2)
        raise Unavailable(
            "The GPU has no memory to train on even one clip. Free some, or leave finetune off."
        )

    def out_of_fold(self, data: TrainingSet, objective: Objective) -> torch.Tensor:
        logits = torch.empty(data.gold.shape)
        for fold in np.unique(data.fold):
            unseen = data.fold == fold
            logits[unseen] = self.fit(replace(data, validation=unseen), objective).outcome.held_out
        return logits

    def embeddings(self, clips: Indices, fitted: Fitted) -> Iterator[Floats]:
        assert fitted.embedder
        return embed_each(fitted.embedder, self.keys(clips), self._waves)

    def _fit(self, data: TrainingSet, objective: Objective, schedule: Schedule, saved: Checkpoints) -> Fitted:
        torch.manual_seed(data.seed)
        learner = NetworkLearner(self.backbone, self.keys(data.clips), self._waves, data.starting_logits())
        roles = Roles.holding_out(data.validation)
        outcome = Loop(learner, objective, roles, schedule).run(
            data.seed, partial(self.progress, "training"), self.watch, saved
        )
        embedder = wrap_trained(self.backbone, learner.network)
        return Fitted(learner.head(), embedder, objective, roles, outcome, dict(vars(schedule)))


def open_trainer(
    campaign: Campaign,
    settings: TrainSettings,
    library: Library,
    runtime: Runtime,
    progress: Progress,
    watch: Watch,
) -> Trainer:
    """Load the backbone, so that missing weights stop a job before any other work."""
    if takes_vectors(settings.backbone):
        if campaign.vectors is None:
            raise Conflict("No clip has a vector. Upload embeddings first, or choose another backbone.")
        return FrozenTrainer(campaign, settings, None, library, progress, watch)
    backbone = load_backbone(
        settings.backbone, runtime, settings.variant, settings.precision, settings.slowdown
    ).for_new_models()
    if settings.finetune:
        backbone.trainable()  # refuses, if this backbone cannot be tuned
    kind = EndToEndTrainer if settings.finetune or not backbone.pretrained else FrozenTrainer
    return kind(campaign, settings, backbone, library, progress, watch)
