"""The labels that a run is in doubt about. They are the head of its review list."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.answers import NOT_ASKED
from earwitness.db.bulk import select_among
from earwitness.db.tables import Consensus, Gold, Label, Project
from earwitness.services import paging
from earwitness.services.consensus import consensus
from earwitness.services.projects.tagset import FLOAT, TagSet, readable
from earwitness.services.votes import ruled_gold

_READ_AT_ONCE = 1_000


class Doubt(NamedTuple):
    position: int  # in the review list
    clip_id: int
    tag: str
    settled: bool  # by a ruling or other gold, since the run


def of(session: Session, project: Project, run: Consensus, sure: float = consensus.SURE) -> list[Doubt]:
    """They end at the first label that is `sure`. Those of deleted clips and tags are left out."""
    found: list[Doubt] = []
    ranked = np.frombuffer(run.review, consensus.REVIEW_ITEM)
    place_of = {slot: place for place, slot in enumerate(run.slots or range(len(project.tags)))}
    gold = select(Gold.asked).where(Gold.clip_id == Label.clip_id).scalar_subquery()
    query = select(Label.clip_id, Label.probabilities, gold).where(Label.consensus_id == run.id)
    paging.walk_indexes(session)
    for start in range(0, len(ranked), _READ_AT_ONCE):
        items = ranked[start : start + _READ_AT_ONCE].tolist()
        parts = select_among(session, query, Label.clip_id, sorted({clip for clip, _ in items}))
        rows = {clip: (chances, asked or b"") for clip, chances, asked in chain.from_iterable(parts)}
        implied = _settled_by_tree(session, project, [clip for clip in rows if rows[clip][1]])
        live = [
            (at, *item) for at, item in enumerate(items, start) if item[0] in rows and project.tags[item[1]]
        ]
        packed = (
            rows[clip][0][FLOAT.itemsize * place_of[slot] :][: FLOAT.itemsize] for _, clip, slot in live
        )
        chances = readable(np.frombuffer(b"".join(packed), FLOAT))
        if project.choice != "single":
            chances = np.maximum(chances, 1 - chances).round(6)
        for (position, clip, slot), is_sure in zip(live, (chances >= sure).tolist(), strict=True):
            if is_sure:
                return found
            settled = int.from_bytes(implied.get(clip, rows[clip][1]), "little") >> slot & 1
            found.append(Doubt(position, clip, project.tags[slot], bool(settled)))
    return found


def _settled_by_tree(session: Session, project: Project, clip_ids: list[int]) -> dict[int, bytes]:
    """Return the mask of the tags that each clip's gold settles, where the project has a tree."""
    if not (project.parents and clip_ids):
        return {}
    query, tags = select(Gold.clip_id, Gold.yes, Gold.asked), TagSet(project.tags)
    ids, yes, asked = zip(*session.execute(query.where(Gold.clip_id.in_(clip_ids))), strict=True)
    gold = ruled_gold.implied(session, project, ids, tags.unpack_votes(yes, asked))
    return dict(zip(ids, tags.pack(gold != NOT_ASKED), strict=True))


def is_cut_off(found: list[Doubt]) -> bool:
    """Whether they fill the review list, so that there may be more."""
    return bool(found) and found[-1].position + 1 == consensus.REVIEW_LENGTH
