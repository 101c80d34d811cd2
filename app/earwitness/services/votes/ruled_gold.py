"""Gold where the tags form a tree. A tick beats a no on its parent, unless that no is a later ruling."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.answers import NO, YES, VoteArray
from earwitness.db.bulk import select_among
from earwitness.db.tables import Project, Ruling
from earwitness.services.projects import parents
from earwitness.services.projects.tagset import TagSet


def overruled(session: Session, project: Project, clip_ids: Sequence[int], gold: VoteArray) -> VoteArray:
    """Return stored (clips, tags) gold, with a no for each tick that a ruling on an ancestor took back."""
    tree = parents.tree(project)
    torn: list[int] = (
        np.flatnonzero((tree.raised(gold == YES) & (gold == NO)).any(1)).tolist() if tree else []
    )
    if not torn:
        return gold
    gold, rows = gold.copy(), {clip_ids[row]: row for row in torn}
    columns = {slot: column for column, slot in enumerate(TagSet(project.tags).slots.tolist())}
    ruled_at = np.zeros(gold.shape)
    query = select(Ruling.clip_id, Ruling.slot, Ruling.created_at)
    for part in select_among(session, query, Ruling.clip_id, rows):
        for clip_id, slot, when in part:
            ruled_at[rows[clip_id], columns[slot]] = when
    denied_at = tree.handed_down(ruled_at[torn] * (gold[torn] == NO))
    gold[torn] = np.where((gold[torn] == YES) & (denied_at > ruled_at[torn]), NO, gold[torn])
    return gold


def implied(session: Session, project: Project, clip_ids: Sequence[int], gold: VoteArray) -> VoteArray:
    """Return stored (clips, tags) gold as it counts."""
    return parents.tree(project).implied(overruled(session, project, clip_ids, gold))
