"""The one training loop, for every backbone and setup."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from earwitness.errors import InvalidInput
from earwitness_worker.tagging.campaign import History, Indices, Mask, Watch
from earwitness_worker.tagging.fitting.checkpoints import Checkpoints
from earwitness_worker.tagging.fitting.objectives import Objective
from earwitness_worker.tagging.settings import TrainSettings

NOBODY = -1
_WARM_UP = 0.1  # share of the steps


@dataclass(frozen=True)
class Roles:
    """Which copies of a classifier learn from a clip, and which is judged on it. Copy 0 is the one kept."""

    learners: Mask  # (clips, copies)
    judge: Indices  # (clips,): a copy, or NOBODY

    @classmethod
    def holding_out(cls, validation: Mask) -> "Roles":
        return cls(~validation[:, None], np.where(validation, 0, NOBODY))

    @classmethod
    def cross_validating(cls, fold: Indices, enough: float = math.inf) -> "Roles":
        """A copy that sees all, and a copy without each fold in turn, until `enough` clips are judged."""
        folds = min(fold.max(), (np.bincount(fold).cumsum() < enough).sum()) + 1
        return cls(fold[:, None] != np.arange(-1, folds), np.where(fold < folds, fold + 1, NOBODY))


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float

    def overridden(self, settings: TrainSettings) -> "Schedule":
        given = {name: getattr(settings, name) for name in vars(self)}
        return replace(self, **{name: value for name, value in given.items() if value is not None})


class Learner(nn.Module):
    """Maps clips to logits of shape (clips, copies, candidates, tags).

    Candidates differ in their regularisation. The first is the one to use without validation clips.
    """

    candidates = 1
    settled = 0.0  # the share of the epochs that must pass before one may be kept

    def logits(self, batches: list[Indices]) -> Generator[Tensor]:
        raise NotImplementedError

    def optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        raise NotImplementedError

    def update(self, loss: Tensor, optimizer: torch.optim.Optimizer) -> None:
        raise NotImplementedError


@dataclass
class Outcome:
    """The best epoch so far."""

    history: History = field(default_factory=list)
    epoch: int = 0
    candidate: int = 0
    loss: float = math.inf
    held_out: Tensor = field(default_factory=lambda: torch.empty(0))  # the judged clips' logits
    state: dict[str, Tensor] = field(default_factory=dict)


class Loop:
    def __init__(self, learner: Learner, objective: Objective, roles: Roles, schedule: Schedule) -> None:
        self.learner, self.objective, self.roles, self.schedule = learner, objective, roles, schedule
        objective.start(roles.learners.shape[1] * learner.candidates)
        self.model = nn.ModuleList([learner, objective])
        self.optimizer = learner.optimizer(schedule.learning_rate)
        self.rates = [group["lr"] for group in self.optimizer.param_groups]
        self.shares = torch.from_numpy(roles.learners / roles.learners.mean(0)).float()

    def run(
        self,
        seed: int,
        progress: Callable[[int, int], None],
        watch: Watch,
        checkpoints: Checkpoints | None = None,
    ) -> Outcome:
        """Train, and leave the learner and the objective as they were after the best epoch."""
        best = self._resume(checkpoints)
        clips = np.flatnonzero(self.roles.learners.any(1))
        steps = math.ceil(len(clips) / self.schedule.batch_size)
        total = steps * self.schedule.epochs
        for epoch in range(len(best.history), self.schedule.epochs):
            # Each epoch has its own seed, so a resumed run repeats an unbroken one.
            rng = np.random.default_rng([seed, epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            batches = np.array_split(rng.permutation(clips), steps)
            losses = torch.zeros(self.learner.candidates)
            self.learner.train()
            with closing(self.learner.logits(batches)) as outputs:
                for done, batch in enumerate(batches, epoch * steps):
                    progress(done, total)
                    losses += self.step(next(outputs), batch, _pace((done + 0.5) / total)) / steps
            self._judge(best, losses, partial(progress, done, total))
            watch(best.history)
            if checkpoints:
                now = {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}
                checkpoints.save({"best": vars(best), **now})
        progress(total, total)
        self.model.load_state_dict(best.state)
        return best

    def step(self, logits: Tensor, clips: Indices, pace: float) -> Tensor:
        """Learn from one batch, and return each candidate's loss in the kept copy."""
        losses = (self._losses(logits, clips) * self.shares[clips, :, None]).mean(0)
        for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate * pace
        self.learner.update(losses.sum(), self.optimizer)
        self.objective.update(pace)
        self.optimizer.zero_grad()
        return losses[0].detach()

    def _losses(self, logits: Tensor, clips: Indices) -> Tensor:
        losses: Tensor = self.objective(logits.flatten(1, 2), clips)
        return losses.view(logits.shape[:3])

    @torch.no_grad()
    def _judge(self, best: Outcome, training_losses: Tensor, still_wanted: Callable[[], None]) -> None:
        clips, size = np.flatnonzero(self.roles.judge != NOBODY), self.schedule.batch_size
        batches = [clips[start : start + size] for start in range(0, len(clips), size)]
        losses, held_out = torch.zeros(self.learner.candidates), []
        self.learner.eval()
        for batch, logits in zip(batches, self.learner.logits(batches), strict=True):
            still_wanted()
            own = (torch.arange(len(batch)), torch.from_numpy(self.roles.judge[batch]))
            losses += self._losses(logits, batch)[own].sum(0) / len(clips)
            held_out.append(logits[own])
        if not (training_losses + losses).isfinite().all():
            raise InvalidInput("Training diverged. Lower learning_rate, or leave it out.")
        candidate = int(losses.argmin())
        loss = float(losses[candidate])
        best.history.append(
            {
                "epoch": len(best.history) + 1,
                "loss": float(training_losses[candidate]),
                "validation_loss": loss if held_out else None,
            }
        )
        if loss <= best.loss and len(best.history) >= self.learner.settled * self.schedule.epochs:
            best.epoch, best.candidate, best.loss = len(best.history), candidate, loss
            best.state = {name: value.to("cpu", copy=True) for name, value in self.model.state_dict().items()}
            if held_out:
                best.held_out = torch.cat(held_out)[:, candidate]

    def _resume(self, checkpoints: Checkpoints | None) -> Outcome:
        saved = checkpoints.load() if checkpoints else None
        if saved is None:
            return Outcome()
        self.model.load_state_dict(saved["model"])
        self.optimizer.load_state_dict(saved["optimizer"])
        return Outcome(**saved["best"])


def _pace(share_done: float) -> float:
    """The learning rate's factor: a short rise, then a cosine fall to zero."""
    return min(share_done / _WARM_UP, (1 + math.cos(math.pi * share_done)) / 2)
