from typing_extensions import TypedDict

from earwitness.replies.common import Time
from earwitness.replies.votes import Stored


class Import(TypedDict):
    id: int
    file: str
    annotations: Stored
    gold: Stored
    tags_added: list[str]
    """Those that the project still has, by their current names."""
    created_at: Time
    undone_at: Time | None


class TakenBack(TypedDict):
    removed: int
    """The import had created these."""
    restored: int
    """These are again as they were before it."""


class LeftAlone(TypedDict):
    changed: int
    """Answers and gold that it wrote, and that have since been changed, sent in a request, or deleted."""
    repeated: int
    """Answers and gold that a later file also has. They go when that import is taken back too."""
    splits: int
    """Clips whose split or group has been changed since."""
    tags: list[str]
    """Tags that it added, and that answers or gold which stay were asked about."""


class Undone(TypedDict):
    dry_run: bool
    annotations: TakenBack
    gold: TakenBack
    splits_restored: int
    """Clips that get back their earlier split or group."""
    clips_removed: int
    annotators_removed: int
    tags_removed: list[str]
    left: LeftAlone


class Round(TypedDict):
    """One annotator's answers in one round."""

    annotator: str
    round: str
    annotations: int
    excluded: bool
    """Whether the project leaves these answers out."""
