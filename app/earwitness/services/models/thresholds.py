"""The thresholds that a model tags with: those of its training, unless users have set others."""

from collections.abc import Iterator, Mapping
from itertools import chain

import orjson
from sqlalchemy.orm import Session

from earwitness.db.tables import Model, Project
from earwitness.errors import InvalidInput
from earwitness.services.projects import aliases
from earwitness.storage import Storage


def of(model: Model, threshold: float | None = None) -> dict[str, float]:
    """`threshold` stands in for every tag's."""
    if threshold is not None:
        return dict.fromkeys(model.thresholds, threshold)
    return model.thresholds | (model.changed_thresholds or {})


def change(session: Session, project: Project, model: Model, wanted: Mapping[str, float | None]) -> None:
    """None gives a tag its trained threshold back."""
    changed = dict(model.changed_thresholds or {})
    changed.update(zip(own_tags(session, project, model, list(wanted)), wanted.values(), strict=True))
    model.changed_thresholds = {tag: value for tag, value in changed.items() if value is not None} or None


def own_tags(session: Session, project: Project, model: Model, names: list[str]) -> list[str]:
    """Return the model's names for these tags, which the project may have renamed since."""
    tags = aliases.SentTags(session, project)
    by_column = {column: tag for tag in model.thresholds if (column := tags.find(tag)) is not None}
    found = [name if name in model.thresholds else by_column.get(tags.find(name)) for name in names]  # type: ignore[arg-type]
    if None in found:
        known = ", ".join(map(repr, list(model.thresholds)[:20]))
        raise InvalidInput(f"Model {model.id} has no tag {names[found.index(None)]!r}. It has {known}.")
    return list(filter(None, found))


def model_file(storage: Storage, model: Model, parents: dict[str, str]) -> Iterator[bytes]:
    """Return the model's file with its present thresholds and tree. Eight bytes give its header's length."""
    blocks, start = storage.stream(model.file_id), b""
    while len(start) < (end := 8 + int.from_bytes(start[:8], "little")):
        start += next(blocks)
    header = orjson.loads(start[8:end])
    described = orjson.loads(header["__metadata__"]["earwitness"])
    if not model.changed_thresholds and described.get("parents", {}) == parents:
        return chain([start], blocks)
    described |= {"thresholds": of(model), "parents": parents}
    header["__metadata__"]["earwitness"] = orjson.dumps(described).decode()
    text = orjson.dumps(header)
    text += b" " * (-len(text) % 8)  # which aligns the tensors
    return chain([len(text).to_bytes(8, "little") + text + start[end:]], blocks)
