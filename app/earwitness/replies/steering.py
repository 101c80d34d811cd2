"""The next clip for an annotator, and how far collecting has come."""

from typing import Literal

from typing_extensions import TypedDict

from earwitness.replies.consensus import FromRun

Stop = Literal["budget", "quality"]


class NextClip(TypedDict):
    clip: str
    asked: list[str]
    """The tags to offer."""


class Collecting(FromRun):
    clips: int
    settled_clips: int
    """Those with an answer or gold, whose every label is at least 95% sure."""
    labels: int
    """One for each clip and tag, or under single choice for each clip."""
    expected_wrong_labels: float
    """A clip that nobody has heard counts with the tags that it is likely to hold."""
    expected_wrong_labels_after_1000: float | None
    """After 1,000 more answers, steered by `next`. Null until a run has seen every clip."""
    answers: int
    reserved: int
    """Clips that were handed out, and whose answers are awaited."""
    budget: int | None
    target_wrong_labels: float | None
    stopped: Stop | None
    """Why no more clips are handed out."""
