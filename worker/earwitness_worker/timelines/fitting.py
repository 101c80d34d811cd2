"""A consensus of events, with what it means for labels and annotators, for the service and `aggregate`."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from earwitness import replies
from earwitness.timeline import Timeline
from earwitness_worker.consensus import Consensus, Votes
from earwitness_worker.consensus.arrays import Bools, Floats, Integers, Marks
from earwitness_worker.consensus.events import agreement_in_time, fit_events
from earwitness_worker.timelines import labels, placing, ratings
from earwitness_worker.timelines.gold_scores import Scoring
from earwitness_worker.timelines.ratings import plain
from earwitness_worker.timelines.tree_events import Fit, by_level, nested


@dataclass(frozen=True)
class TimedFit:
    clips: Integers  # for each recording that is timed: the clip that stands for it
    candidates: pl.DataFrame  # that `clip`, start, end, column, low, high and probability
    variance: Floats  # (clips,): the doubt about the candidates in each, summed
    tags: list[replies.TagEvents]
    mostly_timed: Bools  # (tags,)
    annotators: dict[int, replies.EventRating]
    gold: replies.EventScore | None

    def alpha(self, on_clips: Floats) -> Floats:
        """Ticks on a long recording agree, however far apart the sounds behind them lie."""
        return np.where(self.mostly_timed, np.array([tag["alpha"] for tag in self.tags], float), on_clips)


def fit_timed(
    fitted: Consensus, votes: Votes, line: Timeline, gold: Marks | None, unruled: Bools, fit: Fit = fit_events
) -> tuple[Consensus, TimedFit]:
    """`gold` is None to leave it unused. `unruled` is where no ruling on a clip has changed it."""
    marking, fit = placing.marking_of(line, votes), by_level(fit, votes.tree)
    known = None if gold is None else placing.gold_of(line)
    free = fit(marking, known)
    found = labels.obeying(free, line, np.full(unruled.shape, -1, np.int8) if gold is None else gold)
    found = nested(found, votes.tree)
    if fitted.method == "hierarchical":  # the others count the votes, as they were published
        fitted = labels.relabelled(fitted, found, line, votes)
        fitted = ratings.rerated(fitted, found, marking, ratings.timed_share(line, votes, 1))

    agreement, score = agreement_in_time(marking), None
    people = {
        who: ratings.described(found.ratings, who, agreement.annotator_matched[who])
        for who in np.unique(marking.annotator).tolist()
    }
    if scoring := Scoring(line, marking, unruled):
        score = scoring.of_consensus(nested(free if known is None else fit(marking, None), votes.tree).events)
        for who, own in scoring.of_annotators().items():
            people[who]["gold"] = own

    spans, anchors = found.candidates, placing.anchors(line, votes)
    columns = {name: getattr(spans, name) for name in ("start", "end", "low", "high")}
    candidates = pl.DataFrame(
        {"clip": anchors[spans.clip], "column": spans.tag, **columns, "probability": found.probability}
    )
    clip, row = placing.heard_in(line, np.arange(votes.n_clips), spans)
    doubt = found.probability * (1 - found.probability)
    accepted = np.bincount(found.events.tag, minlength=votes.n_tags).tolist()
    rows = zip(agreement.marks.tolist(), accepted, agreement.alpha, agreement.matched, strict=True)
    return fitted, TimedFit(
        clips=anchors[anchors >= 0],
        candidates=candidates.fill_nan(None).with_columns(
            pl.col("start", "end").round(6).abs(), pl.col("low", "high").round(3)
        ),
        variance=np.bincount(clip, doubt[row], votes.n_clips).astype(np.float64),
        tags=[{"marks": m, "events": e, "alpha": plain(a), "matched": plain(s)} for m, e, a, s in rows],
        mostly_timed=ratings.timed_share(line, votes, 0) >= 0.5,
        annotators=people,
        gold=score,
    )
