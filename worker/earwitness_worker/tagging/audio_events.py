"""The audio's say in a consensus of events, through scores from models that never heard the candidate.

Only candidates are embedded, so the cost follows the marks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from earwitness.errors import Conflict
from earwitness_worker.consensus.events import Marking, Spans
from earwitness_worker.tagging.backbones import Backbone
from earwitness_worker.tagging.campaign import Doubles, Floats, Indices, Library, Mask, Progress, quiet
from earwitness_worker.tagging.clips.embeddings import embed_keys
from earwitness_worker.tagging.fitting.event_scores import FOLDS, Scorer, likelihood_ratios

FEWEST_EXAMPLES, MOST_EXAMPLES = 2 * FOLDS, 3000
SETTLED = 0.02  # a candidate this near to certain is embedded only if it is an example
SHORTEST = 0.25  # seconds; a backbone makes little of less
_AT_ONCE = 2048


@dataclass(frozen=True)
class Listener:
    """A `listen` for `fit_events`."""

    marking: Marking
    key_of: Callable[[int, float, float], str | None]  # of a clip's span in the library; None without audio
    backbone: Backbone
    library: Library
    progress: Progress = quiet

    def __call__(self, events: Spans, chance: Doubles) -> Doubles:
        spans = _excerpts(events, self.marking.seconds, self.backbone.window_seconds, self.backbone.slowdown)
        rows, excerpt = np.unique(
            np.column_stack([spans.clip, spans.start, spans.end]), axis=0, return_inverse=True
        )
        keys = np.array(
            [self.key_of(int(clip), start, end) or "" for clip, start, end in rows.tolist()], object
        )
        audible = np.flatnonzero(keys != "")
        if not len(audible):
            raise Conflict("No recording with marks has audio. Upload some, or leave the backbone out.")
        targets = np.zeros((len(rows), self.marking.n_tags), np.float32)
        np.maximum.at(targets, (excerpt, events.tag), chance)
        fold = np.zeros(len(rows), np.intp)
        fold[audible] = _folds(rows[audible, 0])

        chosen = np.random.default_rng(0).permutation(audible)[:MOST_EXAMPLES]
        doubtful = np.intersect1d(excerpt[abs(chance - 0.5) < 0.5 - SETTLED], audible)
        rest = np.setdiff1d(doubtful, chosen)
        total = len(chosen) + len(rest)
        examples, features = self._embed(np.sort(chosen), keys, 0, total)
        ratios = np.zeros(len(chance))
        if len(examples) < FEWEST_EXAMPLES:
            return ratios
        sureness = 0.1 + abs(2 * targets[examples].max(1) - 1.0)
        scorer = Scorer(features, targets[examples].astype(np.float64), sureness, fold[examples])
        scores = np.full(targets.shape, np.nan, np.float32)
        scores[examples] = scorer(features, fold[examples])
        for first in range(0, len(rest), _AT_ONCE):
            batch, features = self._embed(rest[first : first + _AT_ONCE], keys, len(chosen) + first, total)
            scores[batch] = scorer(features, fold[batch])

        own, all_tags = scores[excerpt, events.tag], scores.sum(1)[excerpt]
        heard = np.isfinite(own)
        fair: Mask = np.isin(excerpt, examples)[heard]
        both = np.column_stack([own, all_tags - own])[heard].astype(np.float64)
        ratios[heard] = likelihood_ratios(both, events.tag[heard], chance[heard], fair)
        return ratios

    def _embed(self, rows: Indices, keys: np.ndarray, before: int, total: int) -> tuple[Indices, Floats]:
        """Return the rows whose audio can be read, and their embeddings."""
        found = embed_keys(
            self.backbone,
            keys[rows].tolist(),
            self.library,
            lambda stage, done, _: self.progress(stage, before + done, total),
        )
        rows = rows[[key in found for key in keys[rows]]]
        features = np.array([found[key].mean(0) for key in keys[rows]], np.float32)
        return rows, features.reshape(-1, self.backbone.dimension)


def _folds(clip: Doubles) -> Indices:
    """Deal runs of excerpts, in order of time. A clip stays whole unless it is longer than a run."""
    place, run = np.arange(len(clip)), len(clip) / (3 * FOLDS)
    first, last = np.searchsorted(clip, clip), np.searchsorted(clip, clip, "right")
    return np.asarray(np.where(last - first <= run, first, place) // run % FOLDS, np.intp)


def _excerpts(events: Spans, seconds: Doubles, longest: float, slowdown: int = 1) -> Spans:
    """Round outwards to a grid, so that a later consensus finds most embeddings in the cache."""
    half, middle = events.length.clip(SHORTEST / slowdown, 0.7 * longest) / 2, (events.start + events.end) / 2
    step = 2 ** np.floor(np.log2(half / 2))
    start, end = np.floor((middle - half) / step) * step, np.ceil((middle + half) / step) * step
    return replace(events, start=start.clip(0), end=np.minimum(end, seconds[events.clip]))
