"""YAML, with every value kept as text: `007` is no number and `no` is no boolean."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from earwitness.errors import InvalidInput
from earwitness.formats.limits import MAX_ALIASED_VALUES, MAX_YAML_BYTES, MAX_YAML_DEPTH, check_limit

_NULLS = ("", "~", "null", "Null", "NULL")


def parse_yaml(text: bytes) -> Any:
    check_limit(len(text), MAX_YAML_BYTES, "bytes of YAML")
    events = yaml.parse(text, yaml.CBaseLoader)
    builder = _Builder(events, {})
    try:
        documents = [builder.build(event, 0) for event in events if isinstance(event, yaml.NodeEvent)]
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise InvalidInput(f"The file is not valid YAML: {cause[:300]}. Mend it.") from None
    documents = [document for document in documents if document is not None]
    if len(documents) != 1:
        raise InvalidInput(f"The file holds {len(documents)} YAML documents. Import one at a time.")
    return documents[0]


@dataclass
class _Builder:
    """Builds values from the parser's events, so that the limits apply before memory is spent."""

    events: Iterator[Any]
    anchors: dict[str, tuple[Any, int]]  # a value, and how many values it unfolds to
    written: int = 0
    aliased: int = 0

    def build(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        before = self.written + self.aliased
        self.written += 1
        if isinstance(event, yaml.ScalarEvent):
            value: Any = None if not event.style and event.value in _NULLS else event.value
        else:
            check_limit(depth + 1, MAX_YAML_DEPTH, "levels of nesting", "Flatten it.")
            value = []
            while not isinstance(inner := next(self.events), yaml.CollectionEndEvent):
                value.append(self.build(inner, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                value = _mapping(value[::2], value[1::2], event)
        if event.anchor:
            self.anchors[event.anchor] = value, self.written + self.aliased - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise InvalidInput(f"Line {event.start_mark.line + 1}: define *{event.anchor} before its use.")
        value, size = self.anchors[event.anchor]
        self.aliased += size
        check_limit(self.aliased, MAX_ALIASED_VALUES, "values behind YAML aliases", "Write them out.")
        return value


def _mapping(keys: list[Any], values: list[Any], event: Any) -> dict[str, Any]:
    mapping = {key: value for key, value in zip(keys, values, strict=True) if isinstance(key, str)}
    if len(mapping) < len(keys):
        raise InvalidInput(
            f"Line {event.start_mark.line + 1} starts a mapping with a key that is repeated or is no text. "
            "Check the dashes and the indentation."
        )
    merged = mapping.pop("<<", [])
    for defaults in merged if isinstance(merged, list) else [merged]:
        if isinstance(defaults, dict):
            mapping = defaults | mapping
    return mapping
