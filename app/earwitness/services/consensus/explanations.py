"""Why a clip has its labels: the votes and the other terms, which add up to each probability."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import Row, and_, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.answers import NO, NOT_ASKED, YES
from earwitness.db.tables import Annotation, Annotator, Clip, Consensus, Gold, Label, Project, Reliability
from earwitness.errors import InvalidInput, NotFound
from earwitness.names import alphabetical
from earwitness.services.consensus import consensus, label_terms, lanes, marked_votes
from earwitness.services.projects import parents, projects
from earwitness.services.projects.tagset import FLOAT, TagSet
from earwitness.services.votes import ruled_gold
from earwitness.tag_tree import Tree

UNWEIGHTED = ("majority", "any")
FINEST = 1e-9  # a fit rounds its probabilities to this
REST = "rest"
MEANINGS = {
    "prior": "How likely the tag was before any vote",
    "unticked": "Nobody ticked a tag that is common",
    "difficulty": "The clip may be faint or misleading for everyone",
    "mix-ups": "Ticks that may be meant for a similar tag",
    "rival tags": "Which other tags were chosen",
    "shared errors": "Votes that agree may share a mistake",
    "lone vote": "A vote that nothing can check is taken on trust",
    "tree": "What the votes say of the tags above and below this one",
    "events": "When the marks were made, and how well those who made them find events",
    REST: "All else, such as the parts of the model that were not kept apart",
}


def explain(
    session: Session, project: Project, run_id: int | None, clip_name: str, tag: str | None
) -> replies.ExplainedLabel:
    """Return a clip's label with the votes behind it, for one tag or all."""
    run, tags = consensus.get(session, project, run_id), TagSet(project.tags)
    run_tags, clip = consensus.tags_of(project, run), projects.named(session, project, Clip, clip_name)
    label = session.get(Label, (run.id, clip.id))
    if label is None:
        dropped = consensus.left_out(session, run)["clips"]
        cause = ", or only from annotators who were left out" * bool(dropped)
        raise NotFound(f"{clip.name!r} had no votes or gold in consensus {run.id}{cause}. Run a new one.")
    report = consensus.report_of(run)
    names, priors = report.get("terms", []), report.get("priors", [])
    stored = label_terms.unpack(label.terms, len(names))
    tree = parents.tree(project)
    ballot = _Ballot(_answers(session, run, clip), run, tags, run_tags, stored.unusual, tree)
    gold = session.get(Gold, clip.id)
    truth = tags.unpack_votes([gold.yes if gold else b""], [gold.asked if gold else b""])
    truth = ruled_gold.implied(session, project, [clip.id], truth)[0]
    probabilities, exact = (
        run_tags.unpack_floats([label.probabilities])[0],
        np.frombuffer(label.probabilities, FLOAT),
    )
    seen, left_out = None, []
    if run.doubts is not None and project.choice != "single":  # it has events
        left_out = consensus.left_out(session, run)["annotators"]
        with suppress(InvalidInput):  # too many segments to list
            seen = lanes.describe(session, project, run.id, clip.name, 0, None)
    for column in np.flatnonzero(truth == NOT_ASKED).tolist():
        if seen and (said := marked_votes.gold(seen, tags.names[column])) is not None:
            truth[column] = YES if said else NO
    truth = tree.implied(truth)
    has_gold = (truth != NOT_ASKED) | (project.choice == "single" and (truth == YES).any())
    settled = has_gold & np.isin(probabilities, (0, 1)) & run.settings["use_gold"]

    def reason(column: int) -> replies.Reason:
        votes, place = ballot.votes(column), int(run_tags.slots[column])
        if seen:
            votes += _from_marks(marked_votes.counted(seen, tags.names, tree, column), votes, run, left_out)
        found: replies.Reason = {
            "gold": None if truth[column] == NOT_ASKED else bool(truth[column] == YES),
            "votes": votes,
            "terms": [],
            "context": None,
            "log_odds": None,
        }
        if settled[column] or math.isnan(probabilities[column]) or run.settings["method"] in UNWEIGHTED:
            return found
        terms = {"prior": priors[place]} if place < len(priors) else {}
        terms.update(zip(names, stored.terms.get(place, []), strict=False))
        from_votes = sum(vote["log_odds"] or 0 for vote in votes if vote["counted"])
        found["terms"] = _completed(terms, from_votes, exact[place])
        context = round(sum(term["log_odds"] for term in found["terms"]), 6)
        found["context"], found["log_odds"] = context, round(from_votes + context, 6)
        if not report:  # a run that kept no terms reads as it always has
            chance = float(probabilities[column])
            found["context"] = round(_logit(chance) - from_votes, 4) if 1e-4 < chance < 1 - 1e-4 else None
        return found

    return {
        **consensus.source(project, run),
        "clip": clip.name,
        "tags": run_tags.named([label.yes])[0],
        "probabilities": dict(zip(tags.names, probabilities.tolist(), strict=True)),
        "reasons": {
            tags.names[c]: reason(c) for c in (range(len(tags)) if tag is None else [tags.column(tag)])
        },
    }


def is_labelled(session: Session, project: Project, run: Consensus, clip_name: str) -> bool:
    return session.get(Label, (run.id, projects.named(session, project, Clip, clip_name).id)) is not None


def _from_marks(
    said: dict[str | None, bool], given: Sequence[replies.Vote], run: Consensus, left_out: list[str]
) -> list[replies.Vote]:
    """The votes that follow from marks on other clips of the recording. The term `events` has their pull."""
    voted, pull = {vote["annotator"] for vote in given}, None if run.settings["method"] in UNWEIGHTED else 0.0
    return [
        replies.Vote(
            annotator=name, vote=vote, counted=name not in left_out, note="marks", copy_of=None, log_odds=pull
        )
        for name, vote in said.items()
        if name is not None and name not in voted
    ]


def _answers(session: Session, run: Consensus, clip: Clip) -> list[Row[Any]]:
    in_run = and_(Reliability.consensus_id == run.id, Reliability.annotator_id == Annotator.id)
    query = select(Annotator.name, Annotation.yes, Annotation.asked, Annotation.revision).join(Annotation)
    query = query.add_columns(Annotation.annotator_id, Annotation.round)
    query = query.add_columns(Reliability.weights, Reliability.report).outerjoin(Reliability, in_run)
    return sorted(
        session.execute(query.where(Annotation.clip_id == clip.id)), key=lambda row: alphabetical(row.name)
    )


class _Ballot:
    """A clip's answers as they stand, each with the weights that the run gave it."""

    def __init__(
        self,
        rows: Sequence[Row[Any]],
        run: Consensus,
        tags: TagSet,
        run_tags: TagSet,
        unusual: dict[int, int],
        tree: Tree,
    ) -> None:
        self._given = tags.unpack_votes([row.yes for row in rows], [row.asked for row in rows])
        self._marks = tree.counted(self._given)
        self._voters: list[replies.Voter] = []
        names = {row.report.get("number"): row.name for row in rows if row.report}
        weights = []
        for row in rows:
            record, in_run = row.report or {}, row.weights is not None and row.revision <= run.revision
            in_run &= [row.annotator_id, row.round] not in (run.left_out or {}).get("rounds", [])
            voter = replies.Voter(annotator=row.name, counted=in_run, note=None, copy_of=None)
            own, original = row.weights if in_run else b"", unusual.get(record.get("number", -1))
            if in_run and original not in (None, label_terms.EARLIER):
                voter.update({"counted": False, "note": "copy", "copy_of": names.get(original)})
                own = bytes(len(own))  # zeros
            elif in_run and "earlier_weights" in record:
                voter["note"] = "after-change" if original is None else "before-change"
                own = own if original is None else np.array(record["earlier_weights"], FLOAT).tobytes()
            self._voters.append(voter)
            weights.append(own)
        self._weights = run_tags.unpack_floats(weights, 2)

    def votes(self, column: int) -> list[replies.Vote]:
        return [
            {
                **self._voters[row],
                "note": self._voters[row]["note"] or ("tree" if mark != self._given[row, column] else None),
                "vote": mark == YES,
                "log_odds": float(self._weights[row, column, mark]),
            }
            for row, mark in enumerate(self._marks[:, column].tolist())
            if mark != NOT_ASKED
        ]


def _completed(terms: dict[str, float], from_votes: float, chance: np.float32) -> list[replies.Term]:
    """Add the least that brings the sum to the probability, as far as that was stored."""
    total, step = from_votes + sum(terms.values()), max(float(np.spacing(chance)), FINEST) / 2
    rest = min(max(total, _logit(float(chance) - step)), _logit(float(chance) + step)) - total
    is_rounding = terms and abs(rest) <= float(label_terms.HALF.eps) * (1 + sum(map(abs, terms.values())))
    owner = max(terms, key=lambda name: abs(terms[name])) if is_rounding else REST
    terms = {**terms, owner: terms.get(owner, 0) + rest}
    return [
        {"name": name, "meaning": MEANINGS.get(name, name), "log_odds": round(value, 6)}
        for name, value in terms.items()
        if round(value, 6) or name == "prior"
    ]


def _logit(chance: float) -> float:
    return math.log(chance / (1 - chance)) if 0 < chance < 1 else math.copysign(math.inf, chance - 0.5)
