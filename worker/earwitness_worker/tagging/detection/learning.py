"""Fit a detector's networks to its examples, and choose its thresholds from those that each held out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from earwitness_worker.tagging.campaign import Doubles, Indices, Mask, Progress
from earwitness_worker.tagging.detection.candidates import smoothed
from earwitness_worker.tagging.detection.detector import REACHES, Detector, Layers, split_usual
from earwitness_worker.tagging.detection.examples import Example
from earwitness_worker.tagging.fitting.calibration import calibrate, choose_thresholds
from earwitness_worker.tagging.fitting.head import NEVER
from earwitness_worker.tagging.fitting.objectives import Labels

MEMBERS = 3
_AXES, _SAMPLE = 256, 8192
_BATCH, _EPOCHS, _FEWEST_STEPS, _RATE, _DECAY, _DROPOUT = 24, 5, 60, 5e-3, 0.05, 0.2
_SHARPNESS = 0.5  # of the softmax by which a window's frames share in its score
_USUAL_SHARE = 0.1  # in continuous audio, a tag is taken to be in no more of the windows than this
_THRESHOLDS = (0.1, 0.8)  # held-out clips often share callers with the others, and would ask for more


class _Table(NamedTuple):
    """All examples, padded to one length."""

    changes: Tensor
    usual: Tensor
    real: Tensor
    exact: Tensor
    somewhere: Tensor
    inside: Tensor

    def rows(self, rows: Indices) -> "_Table":
        return _Table(*(column[rows].float() for column in self))


def fit_detector(
    examples: Sequence[Example], timed: Mask, unlearned: Mask, seed: int, progress: Progress
) -> tuple[Detector, Doubles]:
    """Return the detector and its thresholds. Examples of fold -1 are held out by every member."""
    generator, rng = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
    centre, projection = _axes([each for each in examples if each.fold >= 0], rng)
    table, fold = _table(examples, centre, projection), np.array([each.fold for each in examples])
    peaks, members = np.full(table.somewhere.shape, np.nan), []
    steps = max(_FEWEST_STEPS, _EPOCHS * len(examples) // _BATCH)
    for number in range(MEMBERS):
        held = (fold < 0) if fold.min() < 0 else (fold == number) & (fold != number).any()

        def report(step: int, before: int = number * steps) -> None:
            progress("training the detector", before + step, MEMBERS * steps)

        layers = _fit(table, rng.choice(np.flatnonzero(~held), (steps, _BATCH)), generator, report)
        members.append(_without(layers, torch.from_numpy(unlearned)))
        judged = np.flatnonzero(held)
        for first in range(0, len(judged), 256):
            part = table.rows(rows := judged[first : first + 256])
            logits = layers.logits(part.changes, part.usual, part.real).masked_fill(part.real == 0, NEVER)
            peaks[rows] = smoothed(logits.transpose(0, 1).numpy()).max(0)
    detector = Detector(centre, projection, members, torch.zeros(len(timed)), torch.from_numpy(timed))
    there = np.array([np.where(np.isnan(one.somewhere), one.exact.max(0), one.somewhere) for one in examples])
    judged = np.flatnonzero(~np.isnan(peaks[:, 0]))
    logits = torch.from_numpy(logit(peaks[judged].clip(1e-4, 1 - 1e-4))).float()
    return detector, event_thresholds(logits, there[judged]) if len(judged) else np.full(len(timed), 0.5)


def _axes(examples: Sequence[Example], rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Standardise, turn onto the principal axes, and go halfway to white."""
    each = _SAMPLE // len(examples) + 1
    sample = torch.from_numpy(np.concatenate([rng.choice(one.frames, each) for one in examples])).float()
    centre, deviation = sample.mean(0), sample.std(0) + 1e-4
    sample = (sample - centre) / deviation
    variances, axes = torch.linalg.eigh((sample.T @ sample / len(sample)).double())
    axes = (axes * (variances + 1e-3) ** -0.25)[:, -_AXES:].float()
    return centre, axes / ((sample @ axes).square().mean().sqrt() + 1e-6) / deviation[:, None]


def _table(examples: Sequence[Example], centre: Tensor, projection: Tensor) -> _Table:
    def row(each: Example) -> list[Tensor]:
        changes, usual = split_usual((torch.tensor(each.frames).float() - centre) @ projection)
        labels = map(torch.tensor, (each.exact, each.somewhere, each.inside[:, None]))
        return [part.half() for part in (changes, usual, torch.ones(len(changes), 1), *labels)]

    columns = zip(*map(row, examples), strict=True)
    return _Table(*(pad_sequence(list(column), batch_first=True) for column in columns))


def _fit(
    table: _Table, batches: Indices, generator: torch.Generator, report: Callable[[int], None]
) -> Layers:
    axes, tags = table.usual.shape[2], table.somewhere.shape[1]
    hidden = int(np.clip(2 * tags, 64, 256))

    def layer(inputs: int, outputs: int, scale: float, bias: float) -> tuple[Tensor, Tensor]:
        weight = torch.randn(inputs, outputs, generator=generator) * (scale / inputs**0.5)
        return weight.requires_grad_(), torch.full([outputs], bias, requires_grad=True)

    layers = Layers(
        *layer(axes, hidden, 0.6, 0.0),
        *layer((1 + len(REACHES)) * hidden, hidden, 0.6, 0.0),
        *layer(hidden, tags, 0.6, -3.0),
        *layer(axes, tags, 0, -5.0),
    )
    optimizer = torch.optim.AdamW(layers, _RATE, weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, len(batches), pct_start=0.1)
    for step, rows in enumerate(batches):
        report(step)
        part = table.rows(rows)
        kept = (torch.rand(part.usual.shape, generator=generator) > _DROPOUT) / (1 - _DROPOUT)
        optimizer.zero_grad()
        _loss(layers.logits(part.changes.mul_(kept), part.usual * kept, part.real), part).backward()
        optimizer.step()
        schedule.step()
    return Layers(*(tensor.detach() for tensor in layers))


def _loss(logits: Tensor, part: _Table) -> Tensor:
    by_frame = functional.softplus(logits) - part.exact.nan_to_num() * logits
    exact = (by_frame * ~part.exact.isnan() * part.real).sum(1) / part.real.sum(1)
    shares = (logits * _SHARPNESS - 1e4 * (1 - part.inside)).softmax(1)
    pooled = (logits.sigmoid() * shares).sum(1).clamp(1e-6, 1 - 1e-6)
    somewhere = functional.binary_cross_entropy(pooled, part.somewhere.nan_to_num(), reduction="none")
    return (exact + somewhere * ~part.somewhere.isnan()).mean()


def _without(layers: Layers, tags: Tensor) -> Layers:
    return layers._replace(
        last=layers.last * ~tags,
        steady=layers.steady * ~tags,
        last_bias=layers.last_bias.masked_fill(tags, NEVER),
        steady_bias=layers.steady_bias.masked_fill(tags, NEVER),
    )


def event_thresholds(logits: Tensor, there: Doubles) -> Doubles:
    """The best expected F1 over held-out windows, were each tag as rare as in continuous audio."""
    line = calibrate(logits, Labels(there, single=False), np.arange(len(there)))
    share = (np.nansum(there, 0) + 0.5) / (np.isfinite(there).sum(0) + 1)
    rarer = torch.from_numpy(np.minimum(logit(_USUAL_SHARE) - logit(share), 0))
    return choose_thresholds(logits, line._replace(shift=line.shift + rarer)).clip(*_THRESHOLDS)
