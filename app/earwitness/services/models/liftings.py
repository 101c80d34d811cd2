"""Stored predictions are read by the project's present tree, so undoing a parent restores them."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy.orm import Session

from earwitness.db.tables import Document, Model, Prediction, Project
from earwitness.services.models import thresholds
from earwitness.services.projects import aliases, parents
from earwitness.tree_predictions import Lifting


def parents_among(session: Session, project: Project, names: Iterable[str]) -> dict[str, str]:
    """Return the tree among a model's tags, which the project may have renamed, merged or deleted since."""
    tree, tags = parents.tree(project), aliases.SentTags(session, project)
    columns = {name: column for name in names if (column := tags.find(name)) is not None} if tree else {}
    own = {column: name for name, column in sorted(columns.items(), key=lambda pair: pair[0] in tags.names)}
    above = {name: [own[each] for each in tree.ancestors(columns[name]) if each in own] for name in columns}
    return {name: found[0] for name, found in above.items() if found}


class Stored(NamedTuple):
    """As much of a prediction's row as is needed here."""

    model_id: int
    threshold: float | None
    summary: Document


class Liftings:
    """Works out each model's part of the tree once."""

    def __init__(self, session: Session, project: Project) -> None:
        self._session, self._project = session, project
        self._parents: dict[int, dict[str, str]] = {}
        self._known: dict[tuple[int, float | None], Lifting] = {}

    def parents(self, model_id: int, tags: Collection[str]) -> dict[str, str]:
        if model_id not in self._parents:
            self._parents[model_id] = parents_among(self._session, self._project, tags)
        return self._parents[model_id]

    def of(self, prediction: Prediction | Stored) -> Lifting:
        if (key := (prediction.model_id, prediction.threshold)) not in self._known:
            tags = prediction.summary["scores"]
            tree = self.parents(prediction.model_id, tags)
            least = dict.fromkeys(tags, math.inf if prediction.threshold is None else prediction.threshold)
            if tree and (model := self._session.get(Model, prediction.model_id)):
                least = thresholds.of(model, prediction.threshold)
            self._known[key] = Lifting(tree, least)
        return self._known[key]

    def summary(self, prediction: Prediction | Stored) -> Document:
        return self.of(prediction).summary(prediction.summary)

    def gives(self, prediction: Stored, tag: str) -> bool:
        return self.of(prediction).gives(prediction.summary, tag)
