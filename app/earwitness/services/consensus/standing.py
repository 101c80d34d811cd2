"""What the votes, a run and gold say of each tag of a few clips. Any of the three may be missing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from earwitness.answers import NOT_ASKED, YES
from earwitness.db.tables import Annotation, Clip, Consensus, Gold, Label, Project
from earwitness.services.consensus import consensus
from earwitness.services.projects import name_lookup, parents
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import ruled_gold


class Standing(NamedTuple):
    tag: str
    ticks: int
    votes: int
    chance: float  # NaN if the run has none
    gold: bool | None
    is_there: bool  # by gold, or else by the label, or else by any tick


def of(
    session: Session, project: Project, run: Consensus | None, clips: Sequence[str], every_tag: bool = True
) -> list[list[Standing]]:
    """Without `every_tag`, those that are neither there nor in doubt are left out."""
    tags, run_tags = TagSet(project.tags), consensus.tags_of(project, run)
    found = name_lookup.find(session, project, Clip, clips)
    ids = [found[name] for name in clips]

    def packed(query: Select[int, bytes, bytes]) -> tuple[list[bytes], list[bytes]]:
        rows = {clip: pair for clip, *pair in session.execute(query)}
        pairs = [rows.get(clip, [b"", b""]) for clip in ids]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    gold = tags.unpack_votes(*packed(select(Gold.clip_id, Gold.yes, Gold.asked).where(Gold.clip_id.in_(ids))))
    labels = select(Label.clip_id, Label.yes, Label.probabilities).filter_by(
        consensus_id=run.id if run else 0
    )
    yes, chances = packed(labels.where(Label.clip_id.in_(ids)))
    chance, gold = run_tags.unpack_floats(chances), ruled_gold.implied(session, project, ids, gold)
    ticks, votes = _counts(session, project, ids)
    labelled = np.where(np.array(list(map(bool, chances)), bool)[:, None], run_tags.unpack(yes), ticks > 0)
    is_there = np.where(gold == NOT_ASKED, labelled, gold == YES)
    shown = every_tag | is_there | ((gold == NOT_ASKED) & (chance > 1 - consensus.SURE))
    return [
        [
            Standing(
                *(tags.names[at], int(ticks[row, at]), int(votes[row, at]), float(chance[row, at])),
                gold=None if gold[row, at] == NOT_ASKED else bool(gold[row, at] == YES),
                is_there=bool(is_there[row, at]),
            )
            for at in np.flatnonzero(columns).tolist()
        ]
        for row, columns in enumerate(shown)
    ]


def _counts(session: Session, project: Project, ids: list[int]) -> NDArray[np.int64]:
    """Return ticks and votes, as (2, clips, tags)."""
    tags, alike = TagSet(project.tags), (Annotation.clip_id, Annotation.yes, Annotation.asked)
    query = select(*alike, func.count()).where(Annotation.clip_id.in_(ids)).group_by(*alike)
    rows, counts = session.execute(query).all(), np.zeros((2, len(ids), len(tags)), np.int64)
    said = parents.tree(project).counted(tags.unpack_votes([r.yes for r in rows], [r.asked for r in rows]))
    for (clip, _, _, number), votes in zip(rows, said, strict=True):
        counts[:, ids.index(clip)] += number * np.array([votes == YES, votes != NOT_ASKED])
    return counts
