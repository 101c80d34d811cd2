from typing import Literal, NotRequired

from typing_extensions import TypedDict

from earwitness.replies.common import Time
from earwitness.replies.votes import Mark


class BriefingSettings(TypedDict, total=False):
    instructions: str
    pass_mark: float
    """The share of the first round's clips that must be right. With 0 it is only practice."""
    gold_share: float
    """The chance that a later clip is a gold one."""
    clips_each: int | None
    """How many clips one person gets after the first round. Null: as many as are worth asking."""
    answers_per_minute: int
    completion_code: str | None
    """Null gives each person a code of their own."""
    round: str | None
    """The round in which the answers are stored."""
    timed: bool | None
    """Whether annotators draw events. Null: they do if the project has timed answers or gold."""
    sample_rate: int
    """Every clip is sent at this rate, so that its own tells nothing."""


class Briefing(BriefingSettings):
    practice: list[str]
    """The gold clips of the first round."""
    examples: dict[str, list[str]]
    """The clips that can be played as examples, by tag."""
    warning: str | None


class Invitation(TypedDict):
    id: int
    annotator: str | None
    """Null for a link that is open to many."""
    status: Literal["active", "paused", "expired", "revoked"]
    places: int
    joined: int
    expires_at: Time | None
    created_at: Time


class Invited(Invitation):
    url: str
    """It is not stored, and cannot be shown again."""
    warning: str | None


class Participant(TypedDict):
    annotator: str
    claimed_id: str | None
    """What an open link's address said that they are called."""
    invitation: int
    status: Literal["invited", "working", "away", "paused", "failed", "finished"]
    answers: int
    """Given through a link, after the first round."""
    cannot_tell: int
    practice: int
    practice_right: int
    gold: int
    """Their answers on hidden gold clips."""
    gold_right: int
    competence: float | None
    """Under the newest consensus."""
    flags: list[str]
    code: str
    """Their own completion code, shown to them unless the project has one for all."""
    seen_at: Time | None


class TaskTag(TypedDict):
    name: str
    parent: str | None
    """The tag that it is a kind of, which comes earlier in the list."""
    examples: list[int]


class Task(TypedDict):
    instructions: str
    tags: list[TaskTag]
    single: bool
    timed: bool
    sample_rate: int
    """The samples in a recorded second. A project that is slowed down plays them more slowly."""
    frequencies: list[tuple[float, str]]
    """A spectrogram's axis: each mark's depth as a share of the height, and its words."""
    pass_mark: float
    answers_per_minute: int


class GivenClip(TypedDict):
    id: str
    """Random, and good only for this holder."""
    duration: float


class Feedback(TypedDict):
    correct: bool
    tags: list[str]
    events: list[Mark]


class Turn(TypedDict):
    status: Literal["practice", "working", "failed", "finished"]
    clips: list[GivenClip]
    """The one to answer, and the one to load meanwhile."""
    done: int
    total: int | None
    undoable: str | None
    """The id of the clip whose answer may be taken back."""
    code: str | None
    tags_version: str
    """It changes when the task's tags do."""
    feedback: NotRequired[Feedback]
    """After an answer in the first round."""
