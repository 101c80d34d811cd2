"""The evidence on someone whom a run left out: their answers beside labels that they had no part in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from earwitness import replies, run_reports
from earwitness.answers import NO, NOT_ASKED, YES, VoteArray
from earwitness.db.tables import Annotation, Annotator, Clip, Consensus, Gold, Label, Project, Ruling
from earwitness.rates import RATE_FIELDS, RATES, pooled
from earwitness.services.consensus import consensus
from earwitness.services.projects import name_lookup, parents
from earwitness.services.projects.tagset import TagSet

_READ_AT_ONCE = 2_000


def against_labels(
    session: Session, project: Project, run: Consensus, annotator: Annotator
) -> replies.AgainstLabels:
    """A label counts as a case of each kind by its chance, as it does in the rates of those who count."""
    tags, answers = TagSet(project.tags), 0
    counts, worst = np.zeros((2, len(tags), len(RATES))), []
    for clips, votes, chances in _pairs(session, project, run, annotator):
        known = (votes != NOT_ASKED) & ~np.isnan(chances)
        cases = np.where(known[..., None], np.stack([chances, 1 - chances], -1), 0)
        counts += [(cases * (votes == YES)[..., None]).sum(0), cases.sum(0)]
        answers += int(known.any(1).sum())
        wrong = np.where(votes == YES, cases[..., 1], cases[..., 0] * (project.choice != "single"))
        worst += [
            (-wrong[r, c], clips[r], c, votes[r, c] == YES) for r, c in np.argwhere(wrong > 0.5).tolist()
        ]
        worst = sorted(worst)[: consensus.MISTAKES_PER_ANNOTATOR]
    rates = np.full((len(tags), len(RATES), len(RATE_FIELDS)), np.nan)
    rates[..., 3], rates[..., 4] = counts
    np.divide(counts[0], counts[1], out=rates[..., 0], where=counts[1] > 0)
    overall, names = pooled(rates[None])[0], name_lookup.names_of(session, Clip, [each[1] for each in worst])
    by_tag = map(run_reports.named, pooled(rates[:, None]).round(6).tolist())
    return {
        "answers": answers,
        "competence": round(float(overall[0, 0] - overall[1, 0]), 6),
        **run_reports.named(overall.round(6).tolist()),
        "tags": dict(zip(tags.names, by_tag, strict=True)),
        "mistakes": [
            {
                "clip": names[clip],
                "tag": tags.names[at],
                "vote": bool(vote),
                "probability": round(float(-p), 6),
            }
            for p, clip, at, vote in worst
        ],
    }


def _pairs(
    session: Session, project: Project, run: Consensus, annotator: Annotator
) -> Iterator[tuple[list[int], VoteArray, NDArray[Any]]]:
    """Yield clips' ids, the annotator's votes on them and the run's chances."""
    tags, run_tags, tree = TagSet(project.tags), consensus.tags_of(project, run), parents.tree(project)
    label = select(Label.probabilities).filter_by(consensus_id=run.id, clip_id=Annotation.clip_id)
    query = select(Annotation.clip_id, Annotation.yes, Annotation.asked, label.scalar_subquery())
    query = query.where(Annotation.annotator_id == annotator.id).execution_options(yield_per=_READ_AT_ONCE)
    for rows in session.execute(query).partitions():
        clips, yes, asked, chances = map(list, zip(*rows, strict=True))
        yield (
            clips,
            tree.counted(tags.unpack_votes(yes, asked)),
            run_tags.unpack_floats([c or b"" for c in chances]),
        )


def on_gold(session: Session, project: Project, annotator: Annotator) -> replies.GoldScore | None:
    """Clips that were ruled on are left aside."""
    tags, tree = TagSet(project.tags), parents.tree(project)
    query = select(Annotation.yes, Annotation.asked, Gold.yes, Gold.asked).join(
        Gold, Gold.clip_id == Annotation.clip_id
    )
    is_ruled = exists().where(Ruling.clip_id == Gold.clip_id)
    rows = session.execute(query.where(Annotation.annotator_id == annotator.id, ~is_ruled)).all()
    votes, gold = (
        rule(tags.unpack_votes([row[at] for row in rows], [row[at + 1] for row in rows]))
        for at, rule in ((0, tree.counted), (2, tree.implied))
    )
    checked = (votes != NOT_ASKED) & (gold != NOT_ASKED) & ((gold == YES) | (project.choice != "single"))
    if not (labels := int(checked.sum())):
        return None
    right = int((checked & (votes == gold)).sum())
    return {
        "answers": int(checked.any(1).sum()),
        "labels": labels,
        "right": right,
        "accuracy": round(right / labels, 6),
        "hits": int(((votes == YES) & (gold == YES)).sum()),
        "misses": int(((votes == NO) & (gold == YES)).sum()),
        "false_alarms": int(((votes == YES) & (gold == NO)).sum()),
        "crowd_accuracy": None,
    }
