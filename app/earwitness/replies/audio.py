from typing import Literal, NotRequired

from typing_extensions import TypedDict

from earwitness.choices import Mismatch, Split
from earwitness.replies.common import Remedied


class Uploaded(Remedied):
    name: str
    status: Literal["created", "unchanged", "rejected", "skipped"]
    """Only the client says `skipped`, of a file that it did not send."""
    detail: NotRequired[str]
    """Why it was rejected."""


class UploadReport(TypedDict):
    items: list[Uploaded]


class Changed(TypedDict):
    clips: int


class Cut(TypedDict):
    created: int
    unchanged: int
    """Segments that were there already."""


class Audio(TypedDict):
    name: str
    """The name that it was uploaded under, which may differ from the clip's by its folders."""
    sha256: str
    duration: float
    rate: int
    channels: int
    media_type: str
    start: NotRequired[float]
    """Where a segment lies in its recording, in seconds. `name` and `sha256` are then the recording's."""
    end: NotRequired[float]


class Clip(TypedDict):
    name: str
    split: Split | None
    group: str | None
    annotations: int
    audio: Audio | None


class Embeddings(TypedDict):
    clips: int
    dimension: int | None


class UploadedEmbeddings(Embeddings):
    ignored_columns: list[str]


class Example(TypedDict):
    name: str
    similar: str | None
    """The name on the other side that was probably meant."""


class Cause(TypedDict):
    cause: Mismatch
    detail: str
    count: int
    examples: list[Example]


class Unmatched(TypedDict):
    count: int
    causes: list[Cause]
    """The commonest first."""


class Matches(TypedDict):
    matched: int
    """Clips that have both audio and votes or gold."""
    cut_recordings: int
    """Those that have audio and segments, and no votes of their own. They are no mismatch."""
    votes_without_audio: Unmatched
    audio_without_votes: Unmatched
    """With the cause `no-similar-name`, it is only waiting for its votes."""
