from typing import Literal, NotRequired

from typing_extensions import TypedDict

from earwitness.replies.common import Time
from earwitness.replies.events import EventRating

Flag = Literal["copying", "changed", "careless", "always-no", "tick-everything", "same-answer"]


class Evidence(TypedDict):
    flag: Flag
    sentence: str
    """This person's numbers beside the crowd's."""
    figures: dict[str, float]
    """The same numbers, by name."""


class Score(TypedDict):
    """Plain counts, with no model behind them."""

    answers: int
    """Those that could be checked."""
    labels: int
    """The votes in them that could. Under single choice, an answer is one label."""
    right: int
    accuracy: float
    """Where most tags are absent, ticking nothing scores well too: read it beside `hits` and `misses`."""
    hits: int
    """Tags that were there, and that they ticked."""
    misses: int
    false_alarms: int


class GoldScore(Score):
    crowd_accuracy: float | None
    """Everyone else's, on the same clips."""


class RoundResult(TypedDict):
    round: str
    answers: int
    consensus: Score | None
    """Against the run's labels, where another vote or gold checks theirs."""
    gold: Score | None


class Pace(TypedDict):
    answers: int
    """Those that say how many `seconds` they took."""
    median_seconds: float
    with_audio: int
    """Those among them whose clip has audio, and so a length."""
    faster_than_clip: int
    """Those that took less time than the clip plays."""


class Conduct(TypedDict):
    evidence: list[Evidence]
    """One for each flag."""
    copies: list[str]
    """With `copying`: the other accounts of their group. It does not say who copied whom."""
    changed_at: Time | None
    """With `changed`: when the first answer after the change was given, or else sent."""
    gold: GoldScore | None
    """Rulings do not count. Null if they answered on no gold."""
    rounds: list[RoundResult]
    """In the order in which the rounds began."""
    pace: Pace | None
    events: NotRequired[EventRating]
    """For those who gave timed answers."""
