from typing_extensions import TypedDict

from earwitness.choices import Named
from earwitness.replies.audio import Example


class Joined(TypedDict):
    moved: int
    """Those that were given only under the name that goes."""
    combined: int
    """Those that were given under both names, and now count once."""
    contradictions: int
    """Votes in those that were a yes under one name and a no under the other."""


class Contradiction(TypedDict):
    clip: str
    annotator: str | None
    """Null for gold."""
    tag: str
    kept: bool
    """Whether it is the yes that stands."""


class MergeChanges(TypedDict):
    dry_run: bool
    annotations: Joined
    gold: Joined
    rule: str
    """How contradictions are settled."""
    examples: list[Contradiction]
    """At most five."""
    notes: list[str]
    """What else changes, in sentences."""


class Merge(MergeChanges):
    kind: Named
    name: str
    into: str


class Accepted(MergeChanges):
    accepted: int
    """Clips with votes that get audio."""
    pairs: list[Example]
    """The first five names that go, each with the name that it takes."""
    left: int
    """Clips whose suggestion is not sure: several names are alike, or the folders are different places."""
    left_pairs: list[Example]
