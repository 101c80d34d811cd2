"""A trained model: it tags recordings, and is stored as one safetensors file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from numpy.typing import ArrayLike

from earwitness.backbones import every, takes_vectors
from earwitness.errors import Conflict, EarwitnessError, InvalidInput
from earwitness.events import LEAST_SCORE, Candidates, events_at, summary_of
from earwitness.tag_tree import FLAT, Tree
from earwitness.tree_predictions import Lifting
from earwitness_worker.tagging import model_file
from earwitness_worker.tagging.backbones import Backbone, load_backbone, wrap_trained
from earwitness_worker.tagging.campaign import MAX_SECONDS, Doubles, Floats, Mask
from earwitness_worker.tagging.clips.quality import Quality, notices
from earwitness_worker.tagging.clips.windows import Window, embed_recordings, embed_windows
from earwitness_worker.tagging.detection.detector import Detector
from earwitness_worker.tagging.detection.scanning import Scan
from earwitness_worker.tagging.fitting.head import Head
from earwitness_worker.tagging.fitting.objectives import to_probabilities
from earwitness_worker.tagging.runtime import Runtime

Prediction = dict[str, Any]
_TENSORS = (
    "head",
    "background",
    "detector",
    "embedder",
)  # the fields that a model file's description leaves out
_DEFAULT_RUNTIME = Runtime()


@dataclass(frozen=True, eq=False)
class Tagger:
    """Nothing in it changes, so threads may share one."""

    tags: list[str]
    single: bool
    thresholds: dict[str, float]  # under single choice, a recording's first tag need not reach its own
    backbone: str
    variant: str | None
    precision: str
    weights_hash: str  # of the pretrained weights; empty where there are none
    tuned: bool  # the backbone was trained too, and its weights are part of the model
    window_seconds: float | None  # for scanning long recordings; None for the user's own vectors
    head: Head = field(repr=False)
    background: Head | None = field(repr=False)  # its one logit is positive for plain background
    embedder: Backbone | None = field(repr=False)  # None for the user's own vectors
    provenance: dict[str, Any] = field(default_factory=dict, repr=False)
    slowdown: int = 1
    levelled: bool = False  # it hears every window at one level
    quality: Sequence[float] | None = None  # of the training audio, as a `Quality`
    detector: Detector | None = field(default=None, repr=False)
    clip_windows: int = 1  # in a usual training clip. Up to that, `head` decides on tags that had no times
    parents: dict[str, str] = field(default_factory=dict)  # of the tags that are kinds of others

    def predict(
        self,
        file: BinaryIO | str | PathLike[str],
        max_seconds: float = MAX_SECONDS,
        progress: Callable[[float], None] | None = None,
    ) -> Prediction:
        """Tag a recording. `progress` gets the seconds done, and may raise to cancel."""
        embedder = self._audio_embedder()
        with Path(file).open("rb") if isinstance(file, str | PathLike) else nullcontext(file) as opened:
            return self.sum_up(embed_windows(embedder, opened, max_seconds, progress, self.window_seconds))

    def predict_many(
        self, openers: Iterable[Callable[[], BinaryIO]], max_seconds: float = MAX_SECONDS
    ) -> Iterator[Prediction | EarwitnessError]:
        """Yield each recording's prediction in order, or the error that it gave."""
        return embed_recordings(
            self._audio_embedder(), openers, max_seconds, self.window_seconds, self.sum_up
        )

    def predict_vectors(self, vectors: ArrayLike) -> list[Prediction]:
        """Tag (n, d) embeddings of the kind that the model was trained on."""
        rows, width = np.array(vectors, np.float32), len(self.head.centre)
        if rows.ndim != 2 or rows.shape[1] != width:
            raise InvalidInput(
                f"The vectors have shape {rows.shape}, but this model takes rows of {width} numbers. "
                "Make them with the network that made its training vectors."
            )
        return [self._vector(scores) for scores in self.score(rows)]

    def sum_up(self, windows: Iterable[Window]) -> Prediction:
        """A recording has its events' tags. Under single choice, the one with the highest logit is first."""
        scan = self.detector and Scan(self.detector, self._audio_embedder().frame_seconds)
        spans, rows, qualities = [], [], []
        for window in windows:
            spans.append({"start": window.start, "end": window.end})
            rows.append(self._logits(window.embedding[None]).numpy())
            if window.quality:
                qualities.append(window.quality)
            if scan:
                scan.add(window)
        logits, detected = torch.from_numpy(np.concatenate(rows)), self.detected(len(rows))
        found: Prediction = {"duration": spans[-1]["end"]}
        if self.single and not detected.any():  # some tag tops every window, even at the edge of a sound
            found["first"] = self.tags[int(logits.amax(0).argmax())]
        scores = self._scores(logits).astype(np.float64)
        if scan:
            found["candidates"] = self._candidates(scan, scores, detected, found["duration"])
        found["windows"] = [
            span | {"scores": self._named(row)} for span, row in zip(spans, scores, strict=True)
        ]
        events = events_at(found, self.thresholds, self.single)
        unlike = notices(qualities, Quality(*self.quality)) if self.quality and qualities else []
        found |= summary_of(found, events) | {"events": events, "notices": unlike}
        return Lifting(self.parents, self.thresholds).prediction(found)

    def detected(self, windows: int) -> Mask:
        """Mark the tags that the frames decide on, in so many windows. Others they only time."""
        if self.detector is None:
            return np.zeros(len(self.tags), bool)
        return np.asarray(self.detector.timed.numpy() | (windows > self.clip_windows))

    def _candidates(self, scan: Scan, scores: Doubles, detected: Mask, duration: float) -> Candidates:
        """The windows' scores for the `detected` tags are replaced by those of their frames."""
        candidates, topping = {}, np.asarray(self.decide(scores).any(0))
        for index, tag in enumerate(self.tags):
            least, best = min(LEAST_SCORE, self.thresholds[tag]), scores[:, index].max()
            if detected[index]:
                scores[:, index], rows = scan.detect(index)
            elif best >= least and (topping[index] or not self.single):
                rows = scan.place(index, best)
            else:
                continue
            if len(rows := rows[rows[:, 2] >= least]):
                rows[:, :2] = np.minimum(rows[:, :2].round(2 + len(str(self.slowdown))), duration)
                candidates[tag] = rows.tolist()
        return candidates

    def score(self, embeddings: Floats) -> Floats:
        """Return a row of scores for each embedding. Those of plain background are zero."""
        return self._tree.raised(self._scores(self._logits(embeddings)))

    def judge_clip(self, windows: Floats) -> tuple[Floats, Mask]:
        """Return a clip's scores and tags as `predict` does, but under single choice only the first tag."""
        logits = self._logits(windows)
        scores = self._tree.raised(self._scores(logits).max(0))
        return scores, self.decide(self._scores(logits.amax(0)) if self.single else scores)

    def decide(self, scores: Floats | Doubles) -> Mask:
        """Turn (..., tags) scores into tags."""
        if self.single:
            return np.asarray((scores.argmax(-1)[..., None] == np.arange(len(self.tags))) & (scores > 0))
        return self._tree.raised(scores >= np.array([self.thresholds[tag] for tag in self.tags]))

    @property
    def _tree(self) -> Tree:
        return Tree.of(self.tags, self.parents) if self.parents else FLAT

    def to_bytes(self, provenance: dict[str, Any]) -> bytes:
        parts = {"head": self.head._asdict()}
        if self.background:
            parts["background"] = self.background._asdict()
        if self.detector:
            parts["detector"] = self.detector.tensors()
        if self.tuned:
            network = self._audio_embedder().network
            assert network is not None
            parts["network"] = network.state_dict()
        description = {name: value for name, value in vars(self).items() if name not in _TENSORS}
        return model_file.write(description | {"provenance": provenance}, parts)

    @classmethod
    def from_bytes(cls, data: bytes, runtime: Runtime = _DEFAULT_RUNTIME) -> "Tagger":
        description, parts = model_file.read(data)
        with model_file.whole():
            heads = {
                part: Head(*(parts[part][name] for name in Head._fields))
                for part in {"head"} | parts.keys() & {"background"}
            }
            tagger = cls(**description, head=heads["head"], background=heads.get("background"), embedder=None)
            if "detector" in parts:
                tagger = replace(tagger, detector=Detector.of(parts["detector"]))
        if takes_vectors(tagger.backbone):
            return tagger
        if not (entry := every(runtime.onnx_backbones).get(tagger.backbone)):
            raise Conflict(
                f"This model was trained on the ONNX backbone {tagger.backbone!r}, which is not registered "
                "here. Copy its file, and its entry in the file that EARWITNESS_ONNX_BACKBONES names."
            )
        embedder = load_backbone(tagger.backbone, runtime, tagger.variant, tagger.precision, tagger.slowdown)
        if embedder.weights_hash != tagger.weights_hash:
            raise Conflict(
                f"This model was trained on {tagger.backbone} weights {tagger.weights_hash[:12]}, but those "
                f"here are {embedder.weights_hash[:12]}. Point EARWITNESS_{entry.setting} at its own "
                "weights, or train a new model."
            )
        if tagger.tuned:
            network = embedder.trainable()
            with model_file.whole():
                network.load_state_dict(parts["network"])
            embedder = wrap_trained(embedder, network)
        return replace(tagger, embedder=embedder.for_new_models() if tagger.levelled else embedder)

    @classmethod
    def load(cls, path: str | PathLike[str], runtime: Runtime = _DEFAULT_RUNTIME) -> "Tagger":
        return cls.from_bytes(Path(path).read_bytes(), runtime)

    def _audio_embedder(self) -> Backbone:
        if self.embedder is None:
            raise Conflict(
                "This model was trained on uploaded embeddings, so it cannot read audio. "
                "Send vectors, or train a model with another backbone."
            )
        return self.embedder

    def _logits(self, embeddings: Floats) -> torch.Tensor:
        """Return each row's logits, which are minus infinity for plain background."""
        rows = torch.from_numpy(embeddings)
        logits = self.head.logits(rows)
        if not (np.isfinite(embeddings).all() and logits.isfinite().all()):
            raise InvalidInput("A vector holds NaN, infinite or absurdly large values. Compute it again.")
        return logits.masked_fill(self.background.logits(rows) > 0, -torch.inf) if self.background else logits

    def _scores(self, logits: torch.Tensor) -> Floats:
        return to_probabilities(logits, self.single).nan_to_num().numpy()  # background has no softmax

    def _vector(self, scores: Floats) -> Prediction:
        chosen = np.flatnonzero(self.decide(scores))
        likeliest_first = chosen[np.argsort(-scores[chosen], kind="stable")]
        return {"tags": [self.tags[index] for index in likeliest_first], "scores": self._named(scores)}

    def _named(self, scores: Floats | Doubles) -> dict[str, float]:
        return dict(zip(self.tags, scores.tolist(), strict=True))
