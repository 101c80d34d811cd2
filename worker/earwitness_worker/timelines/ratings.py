"""Rate those who mark in time by their events. Whole clips hide what they miss and invent."""

from dataclasses import dataclass, replace

import numpy as np

from earwitness import replies
from earwitness.timeline import Timeline
from earwitness_worker.consensus import NOT_ASKED, Consensus, Votes
from earwitness_worker.consensus.annotators.evidence import Evidence
from earwitness_worker.consensus.arrays import Bools, Floats, ratio
from earwitness_worker.consensus.events import EventConsensus, Figure, Marking, Ratings

FIGURES = ("hit_rate", "invented", "inventions_per_hour", "confused", "lag", "margin", "scatter")
KEPT_FLAG = "copying"  # the others read too much into a long recording's ticks, or its segments'
SILENT, FEWEST_EVENTS = (
    0.15,
    10,
)  # so small a share of the crowd's marks, among so many events, is `always-no`
SENTENCES = {
    "careless": (
        "Of their {marks:,.0f} marks, {invented:.0%} have no event behind them, against the crowd's "
        "{crowd_invented:.0%}. They found {hit_rate:.0%} of the events, and gave {confused:.0%} of those "
        "the wrong tag."
    ),
    "always-no": "They made {marks:,.0f} marks, where the crowd would have made about {crowd_marks:,.0f}.",
}


@dataclass(frozen=True)
class OnEvents(Evidence):
    def sentence(self, tag_names: object, when: str = "") -> str:
        return SENTENCES[self.flag].format(**self.figures)


def timed_share(line: Timeline, votes: Votes, axis: int) -> Floats:
    """The share of the given votes that are timed, for each annotator (axis 1) or tag (axis 0)."""
    timed, given = line.heard.sum(axis), ((votes.answer != NOT_ASKED) & ~line.derived).sum(axis)
    if axis == 1:
        timed, given = (np.bincount(votes.annotator, each, votes.n_annotators) for each in (timed, given))
    return np.nan_to_num(ratio(timed, given))


def rerated(fitted: Consensus, found: EventConsensus, marking: Marking, share: Floats) -> Consensus:
    """Competence is each kind of answer's, by its share. Hit rates and flags are those of the usual kind."""
    ratings = found.ratings
    on_events = (
        ratings.hit_rate.value
        * (1 - np.nan_to_num(ratings.confused.value))
        * (1 - np.nan_to_num(ratings.invented.value))
    )
    share = share * ~np.isnan(on_events)
    on_clips = np.where(np.isnan(fitted.competence), on_events, fitted.competence)
    mostly = share >= 0.5
    evidence = [
        [each for each in own if not mostly[who] or each.flag == KEPT_FLAG]
        for who, own in enumerate(fitted.evidence)
    ]
    for who, flagged in _flags(ratings, share > 0):
        evidence[who] = [*(each for each in evidence[who] if each.flag != flagged.flag), flagged]
    cases = _events_heard(found, marking)
    by_tag = *vars(ratings.tag_hit_rate).values(), np.nan_to_num(ratings.tag_hit_rate.value) * cases, cases
    rates = fitted.rates.copy()
    np.copyto(rates[0], np.array(by_tag), where=mostly[:, None])
    return replace(
        fitted,
        competence=share * np.nan_to_num(on_events) + (1 - share) * on_clips,
        rates=rates,
        evidence=evidence,
        changed_at=np.where(mostly, np.nan, fitted.changed_at),
        earlier_weights={who: own for who, own in fitted.earlier_weights.items() if not mostly[who]},
    )


def _events_heard(found: EventConsensus, marking: Marking) -> Floats:
    """Share out each annotator's events among the tags, as those of the recordings that they heard."""
    spans, counts = found.candidates, np.zeros((marking.n_clips, marking.n_tags))
    np.add.at(counts, (spans.clip, spans.tag), found.probability)
    part = (marking.listening.end - marking.listening.start) / marking.seconds[marking.clip]
    heard = np.zeros((marking.n_annotators, marking.n_tags))
    np.add.at(heard, marking.annotator, counts[marking.clip] * marking.asked * part[:, None])
    return np.nan_to_num(ratio(heard, heard.sum(1, keepdims=True)) * found.ratings.events[:, None])


def _flags(ratings: Ratings, rated: Bools) -> list[tuple[int, Evidence]]:
    marks, found = ratings.marks, list[tuple[int, Evidence]]()
    crowd_invented = float(np.nansum(ratings.invented.value * marks) / max(marks.sum(), 1))
    for who in np.flatnonzero(ratings.careless & rated).tolist():
        own = {name: getattr(ratings, name).value[who] for name in ("invented", "hit_rate", "confused")}
        figures = {"marks": marks[who], **own, "crowd_invented": crowd_invented}
        found.append((who, OnEvents("careless", {k: plain(v) or 0.0 for k, v in figures.items()})))
    usual = ratings.events * marks.sum() / max(ratings.events.sum(), 1)
    for who in np.flatnonzero(rated & (usual >= FEWEST_EVENTS) & (marks < SILENT * usual)).tolist():
        figures = {"marks": float(marks[who]), "crowd_marks": round(float(usual[who]), 1)}
        found.append((who, OnEvents("always-no", figures)))
    return found


def described(ratings: Ratings, who: int, matched: float) -> replies.EventRating:
    def estimate(figure: Figure) -> replies.Estimate:
        return {
            "value": plain(figure.value[who]),
            "low": plain(figure.low[who]),
            "high": plain(figure.high[who]),
        }

    counts = {
        name: plain(getattr(ratings, name)[who]) for name in ("hours", "events", "f1", "splits", "merges")
    }
    figures = {name: estimate(getattr(ratings, name)) for name in FIGURES}
    return {"marks": int(ratings.marks[who]), **counts, **figures, "matched": plain(matched), "gold": None}  # type: ignore[typeddict-item]


def plain(value: float) -> float | None:
    return round(float(value), 6) if np.isfinite(value) else None
