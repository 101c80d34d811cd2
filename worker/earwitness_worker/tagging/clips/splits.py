"""Which clips train, validate and test. A pure function of the campaign and a seed."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from earwitness_worker.consensus import NOT_ASKED, YES
from earwitness_worker.tagging.campaign import Campaign, Indices, Mask

TEST_SHARE = 0.2
FOLDS = 5

# In rising order of protection: related clips follow the most protected among them.
_UNSET, TRAIN, VALIDATION, TEST = range(4)
NAMES = (None, "train", "validation", "test")


@dataclass(frozen=True)
class Split:
    side: Indices  # per clip: TRAIN, VALIDATION, TEST, or 0 for a clip that is left out
    fold: Indices  # per clip; where the user named no validation clips, those of fold 0 are taken
    own_validation: bool  # the user named them
    copies: Mask  # left out because the user put the same audio or vector on a more protected side


def split_clips(campaign: Campaign, usable: Mask, seed: int) -> Split:
    """Keep the user's splits, and deal the other usable clips by tag and by group."""
    given = np.array([NAMES.index(name) for name in campaign.splits], np.intp)
    contents, present = _contents(campaign), likely_tags(campaign)
    unit = _linked(*contents, *_origins(campaign))
    side = np.where(usable & (given == _UNSET), _highest(given, unit), given)
    copies = usable & (side < _highest(side, _linked(*contents)))
    usable = usable & ~copies
    side *= usable

    free = usable & (side == _UNSET)
    side[free] = TRAIN
    # Rulings alone, as a check's verdicts are, are no fair test and move no other clip.
    # They train, or else are left out.
    only_ruled = ruled_alone(campaign)
    free &= ~only_ruled
    if free.any() and not (side == TEST).any():
        share = min(TEST_SHARE * (usable & ~only_ruled).sum() / free.sum(), 0.5)
        side[free] = np.where(deal(unit[free], present[free], [1 - share, share], seed), TEST, TRAIN)

    side[only_ruled & (given != TRAIN) & (_highest(side, unit) == TEST)] = _UNSET

    own_validation = bool((side == VALIDATION).any())
    fold = np.zeros(len(side), np.intp)
    training = (side > _UNSET) & (side != TEST)
    dealt = training & ~only_ruled
    fold[dealt] = deal_folds(unit[dealt], present[dealt], seed)
    apart = training & ~np.isin(unit, unit[dealt])
    fold[apart] = deal_folds(unit[apart], present[apart], seed) % (fold.max(initial=0) + 1)
    fold[training] = _highest(fold, unit)[training]
    if not own_validation and fold.any():
        side[training & (fold == 0)] = VALIDATION
    return Split(side, fold, own_validation, copies)


def related(campaign: Campaign) -> Indices:
    """Number the sets of clips that are tied by a group, by a recording, or by identical audio or vectors."""
    return _linked(*_contents(campaign), *_origins(campaign))


def likely_tags(campaign: Campaign) -> Mask:
    """A rough reading of each clip's own votes, to stratify by."""
    yes, asked = campaign.votes.by_clip
    return np.where(asked > 0, 3 * yes >= asked, campaign.gold == YES)


def deal_folds(unit: Indices, present: Mask, seed: int) -> Indices:
    """Return up to FOLDS folds with none empty. Fold 0 is the smallest, as one may be set aside."""
    fold = deal(unit, present, [1 / FOLDS] * FOLDS, seed)
    _, fold, sizes = np.unique(fold, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(sizes, kind="stable"))[fold]


def deal(unit: Indices, present: Mask, shares: Sequence[float], seed: int) -> Indices:
    """Give each unit whole to a part, so that every part gets its share of each tag and of the clips.

    Units that hold much of some tag go first, each to the part that is shortest of what it holds.
    """
    distinct, first, unit = np.unique(unit, return_index=True, return_inverse=True)
    holds = np.zeros((len(distinct), present.shape[1] + 1))
    np.add.at(holds, unit, np.column_stack([present, np.ones(len(unit))]))
    holds /= np.maximum(holds.sum(0), 1)
    luck = np.random.default_rng(seed).random(len(unit))[first]

    filled, share = np.zeros((len(shares), holds.shape[1])), np.array(shares)
    part = np.zeros(len(distinct), np.intp)
    for index in np.lexsort((luck, -holds.max(1))):
        held = holds[index]
        part[index] = np.argmin((filled + held / 2) @ held / share)
        filled[part[index]] += held
    return part[unit]


def ruled_alone(campaign: Campaign) -> Mask:
    """Mark the clips of which nothing is known but rulings."""
    if campaign.scored_gold is None:
        return np.zeros(campaign.votes.n_clips, bool)
    unanswered = (campaign.votes.by_clip[1] == 0) & (campaign.scored_gold == NOT_ASKED)
    return np.asarray(unanswered.all(1) & (campaign.gold != NOT_ASKED).any(1))


def in_turns(present: Mask, rng: np.random.Generator) -> Indices:
    """Order the rows so that every tag's first comes before any tag's second, and those with none last."""
    order = rng.permutation(len(present))
    turn = np.where(present[order], present[order].cumsum(0), len(present) + 1).min(1)
    return np.asarray(order[turn.argsort(kind="stable")])


def _origins(campaign: Campaign) -> list[Sequence[Hashable]]:
    """Segments of one recording stay together whatever their groups, also if it has two names."""
    files = [key and key.partition("#t=")[0] for key in campaign.audio]  # without the span
    return [campaign.groups, files, *([campaign.recordings] if campaign.recordings else [])]


def _contents(campaign: Campaign) -> list[Sequence[Hashable]]:
    """Columns in which equal entries, other than None, mark clips that a classifier cannot tell apart."""
    if campaign.vectors is None:
        return [campaign.audio]
    digests = [
        hashlib.sha256(row.tobytes()).digest() if np.isfinite(row).all() else None for row in campaign.vectors
    ]
    return [campaign.audio, digests]


def _linked(*columns: Sequence[Hashable]) -> Indices:
    clips = len(columns[0])
    first: dict[tuple[int, Hashable], int] = {}
    edges = [
        (clip, clip if name is None else first.setdefault((kind, name), clip))
        for kind, column in enumerate(columns)
        for clip, name in enumerate(column)
    ]
    ends = np.array(edges, np.intp).reshape(-1, 2).T
    graph = coo_array((np.ones(len(edges)), tuple(ends)), shape=(clips, clips))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def _highest(values: Indices, unit: Indices) -> Indices:
    highest = np.zeros(len(unit), np.intp)
    np.maximum.at(highest, unit, values)
    return highest[unit]
