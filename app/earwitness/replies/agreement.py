from typing import NotRequired

from typing_extensions import TypedDict

from earwitness.replies.common import Paged
from earwitness.replies.events import TagEvents


class Coefficient(TypedDict):
    value: float | None
    low: float | None
    """From `low` to `high` is a 95% interval, for other clips like these and the same annotators."""
    high: float | None


class Coefficients(TypedDict):
    items: int
    """The questions that have two or more votes: a tag on a clip, or under single choice the clip's tag."""
    clips: int
    """Those that they are about."""
    raw: Coefficient
    """The chance that two votes on an item are the same."""
    alpha: Coefficient
    """Krippendorff's."""
    kappa: Coefficient
    """Fleiss's, or Cohen's for a pair of annotators."""
    ac1: Coefficient
    """Gwet's. Unlike alpha and kappa, it stays high where a tag is rare and few votes differ."""
    note: str | None
    """Why some figures are null."""


class TagAgreement(Coefficients):
    events: NotRequired[TagEvents]
    """With timed answers: the agreement in time. The other figures compare ticks on whole clips."""


class Confusion(TypedDict):
    tag: str
    taken_for: str
    count: int
    """The answers that lack `tag`, which is a label of the clip, and have `taken_for`, which is not."""
    of: int
    """All votes on `tag` where it is a label, on clips with two or more."""
    share: float
    expected: float
    """The count if wrong ticks had nothing to do with which tag was missed."""


class CrowdAgreement(TypedDict):
    overall: Coefficients
    """Under multiple choice, it pools the yes-or-no votes on all tags."""
    tags: dict[str, TagAgreement]
    confusions: list[Confusion]
    """At most 1,000. Furthest above `expected` first, or under single choice the commonest."""


class Agreement(CrowdAgreement):
    consensus: int | None
    """The run whose votes and labels these come from. Null for the present votes and their majority."""
    stale: bool
    """Whether the project has changed since."""


class Pair(Coefficients):
    annotator: str
    other: str


class Pairs(Paged):
    items: list[Pair]
