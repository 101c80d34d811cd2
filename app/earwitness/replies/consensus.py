from collections.abc import Iterable
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from earwitness.choices import Method
from earwitness.replies.agreement import Coefficients
from earwitness.replies.common import Counts, Paged, Time
from earwitness.replies.conduct import Conduct, Flag
from earwitness.replies.events import ConsensusEvent, EventScore, TagEvents


class FromRun(TypedDict):
    consensus: int | None
    """The run that this comes from."""
    stale: bool
    """Whether the project has changed since that run."""


class LeftOut(TypedDict):
    annotators: list[str]
    """By the project, or by the run's own `exclude`."""
    clips: int | None
    """The clips that only they heard, and that so have no label. Null where the run did not count them."""


class Convergence(TypedDict):
    converged: bool
    """Whether the probabilities settled before the rounds ran out."""
    rounds: int
    change: float
    """The share of all probability that moved in the last round."""
    log_likelihood: float | None
    """Of the votes and gold, under `hierarchical`."""


class GoldCheck(TypedDict):
    better_method: Method | None
    """One that does clearly better than the default on gold that neither saw."""
    advice: str | None
    """The same in a sentence, with the numbers."""
    clips: int
    """With gold and votes, rulings aside."""
    answers: int
    gold_crc32: int
    """Later runs keep a check until the gold changes, or the number of `answers` has moved by 10%."""
    labels: int
    """Those that were scored."""
    folds: int
    """Each is scored by a fit that had the gold of the others. With one, no fit had any gold."""
    methods: list[dict[str, Any]]
    """As in a comparison's result."""


class Consensus(TypedDict):
    id: int
    name: str | None
    settings: dict[str, Any]
    automatic: bool
    """Whether it only renewed a stale run."""
    left_out: LeftOut
    convergence: Convergence | None
    """For `hierarchical` and `dawid-skene`."""
    gold_check: GoldCheck | None
    """For the default method, with 20 gold clips. Above a million votes, only a comparison makes one."""
    counts: Counts
    stale: bool
    """Whether the project has changed since."""
    created_at: Time


class TagCounts(TypedDict):
    prevalence: float | None
    """The estimated share of clips that have the tag."""
    yes: int
    votes: int
    clips: int
    """The clips on which somebody was asked about it."""
    alpha: float | None
    """Krippendorff's alpha. Null where no two votes meet, or all that do are the same.
    Where most votes on the tag are timed, it is the agreement in time."""
    agreement: NotRequired[Coefficients]
    """Of the ticks on whole clips. Runs of the first release lack it."""
    events: NotRequired[TagEvents]
    """In a project with timed answers."""


class TagHealth(TagCounts):
    coverage: float
    """Those clips, as a share of all."""
    votes_per_clip: float | None


class Health(FromRun):
    counts: Counts
    tags: dict[str, TagHealth]
    agreement: NotRequired[Coefficients]
    """Over all tags. Runs of the first release lack it."""
    isolated_annotators: list[str]
    """Those who overlap with nobody, so that other votes cannot check theirs."""
    events_on_gold: NotRequired[EventScore]
    """With timed gold: the score of a consensus of events that did not see it."""


class Label(TypedDict):
    clip: str
    tags: list[str]
    probabilities: dict[str, float | None]
    """Null for a tag that nobody was asked about on this clip."""


class Labels(FromRun, Paged):
    items: Iterable[Label]


class Voter(TypedDict):
    annotator: str
    counted: bool
    """False if the run excluded the annotator, the answer has come or changed since, or it is a copy."""
    note: Literal["copy", "before-change", "after-change", "marks", "tree"] | None
    """A group's copies count once. The votes of someone who `changed` are weighed by their period.
    A vote that follows from `marks` on another clip of the recording pulls through the term `events`.
    With `tree`, the vote follows from theirs on a tag above or below this one."""
    copy_of: str | None
    """The account whose vote was counted in its place."""


class Vote(Voter):
    vote: bool
    log_odds: float | None
    """What the vote added for the tag. Null under `majority` and `any`, where all votes count alike."""


class Term(TypedDict):
    name: str
    """`prior`, a part of the model such as `difficulty`, or `rest`."""
    meaning: str
    log_odds: float


class Reason(TypedDict):
    gold: bool | None
    votes: list[Vote]
    terms: list[Term]
    """What else moved the label. `rest` has what was not kept apart, and votes that have changed since."""
    context: float | None
    """The sum of the terms."""
    log_odds: float | None
    """Of the probability: the votes' plus `context`. Null where gold settled it or votes have no weights."""


class ExplainedLabel(FromRun, Label):
    reasons: dict[str, Reason]


class ReviewItem(TypedDict):
    clip: str
    tag: str
    label: bool
    probability: float | None


class ReviewList(FromRun, Paged):
    items: list[ReviewItem]


class Events(FromRun, Paged):
    items: list[ConsensusEvent]


class Difference(ReviewItem):
    other_label: bool
    other_probability: float | None


class Rate(TypedDict):
    value: float | None
    """Null with under 0.05 cases."""
    low: float | None
    """From `low` to `high` is a 90% interval."""
    high: float | None
    count: float | None
    """The expected number of ticks among those cases."""
    of: float | None
    """The expected number of cases asked about: with the tag for hits, and without it for false alarms."""


class Rates(TypedDict):
    hit_rate: Rate
    false_alarm_rate: Rate


class TagRates(Rates):
    tags: dict[str, Rates]


class Annotator(TagRates, Conduct):
    """The two rates are pooled over the tags, each tag with one weight in both. Their counts are sums."""

    name: str
    annotations: int
    excluded: bool
    """Whether the project leaves their answers out."""
    competence: float | None
    """Hit rate minus false-alarm rate. Under MACE, the chance that an answer comes from knowledge.
    On timed answers: the share of events found and tagged rightly, times that of marks that are real."""
    flags: list[Flag]
    """Raised only where the evidence supports it."""


class Annotators(FromRun, Paged):
    items: Iterable[Annotator]


class Mistake(TypedDict):
    clip: str
    tag: str
    vote: bool
    probability: float
    """That the vote is wrong."""


class AgainstLabels(TagRates):
    answers: int
    """Those of theirs on clips that have a label."""
    competence: float | None
    """Hit rate minus false-alarm rate."""
    mistakes: list[Mistake]


class LeftOutEvidence(AgainstLabels, Conduct):
    """The rates and mistakes set their answers beside the run's labels, which the others made."""

    counted_in: int | None
    """The last stored run that counted them. The flags, their evidence, `rounds` and `pace` are from it."""
    flags: list[Flag]


class AnnotatorReport(FromRun, Annotator):
    dropped_clips: int
    """If they are left out: their clips that have no gold and no answer that counts, and so get no label."""
    mistakes: list[Mistake]
    """The 20 likeliest."""
    left_out: NotRequired[LeftOutEvidence]
    """If the run left them out, and so has no figures for them."""


class PlanSettings(TypedDict):
    budget: int
    max_per_annotator: int | None
    seed: int
    newcomers: NotRequired[int]
    """How many of its annotators had given no answer, as when a name is misspelt."""


class Plan(PlanSettings):
    id: int
    size: int
    """Below the budget where too few clips and annotators are left to pair."""
    pending: int
    """The answers that earlier plans were still waiting for, and that this one does not repeat."""
    created_at: Time


class Assignment(TypedDict):
    clip: str
    annotator: str
    gain: float
    """The expected fall in the squared error of the clip's probabilities."""
    asked: NotRequired[list[str]]
    """Present if they have answered on the clip's other tags. Send it with the answer, so that noes count."""
