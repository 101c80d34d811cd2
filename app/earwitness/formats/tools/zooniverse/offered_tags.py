"""Which options each version of a Zooniverse workflow offered. The export does not say, but the ticks do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from earwitness.answers import NOT_ASKED, UNTICKED, YES
from earwitness.formats.cells.headers import listing
from earwitness.formats.cells.table import Codes
from earwitness.formats.containers.contents import Rows
from earwitness.formats.context import Context, Draft
from earwitness.formats.tools.zooniverse.workflows import Classification, Version

# How many ticks some versions must be short of, to show that they lacked an option. The number before the
# dot rises when options are added or removed. While it stays, an option can only have been renamed.
_MISSING_TICKS = 1
_MISSING_TICKS_IF_RENAMED = 5
Places = tuple[int, ...]  # in the list of versions


def without_unoffered(
    draft: Draft, distinct: Sequence[Classification], codes: Codes, context: Context
) -> Draft:
    """An option that is never ticked before some version, or after it, was not asked there."""
    versions = sorted({classification.version for classification in distinct})
    if context.options.asked or len({version.workflow for version in versions}) == len(versions):
        return draft
    place = {version: at for at, version in enumerate(versions)}
    version_of = np.array([place[classification.version] for classification in distinct])[codes]
    if draft.unasked is not None:
        version_of[draft.unasked] = -1
    clips = draft.who.clips

    @lru_cache(8)
    def answers(places: Places) -> tuple[Rows, Rows]:
        """Return the rows of some versions, and how many of them each clip has."""
        rows = np.flatnonzero(np.isin(version_of, places))
        return rows, np.bincount(clips.codes[rows], minlength=len(clips.values))

    def missing_ticks(ticks: Rows, offering: Places, silent: Places) -> float:
        """How many there would be at the rate of the other versions: on all clips, or on the same ones."""
        (inside, heard), (outside, unticked) = answers(offering), answers(silent)
        ticked = clips.codes[ticks]
        return max(len(ticks) * len(outside) / len(inside), float((unticked[ticked] / heard[ticked]).sum()))

    votes, lacking = draft.votes, dict[Places, list[str]]()
    tags, rows = np.nonzero((votes == YES).T)
    for tag, ticks in enumerate(np.split(rows, np.searchsorted(tags, np.arange(1, len(draft.tags))))):
        for offering, silent, least in _gaps(versions, np.unique(version_of[ticks]).tolist()):
            if missing_ticks(ticks[np.isin(version_of[ticks], offering)], offering, silent) >= least:
                unticked = answers(silent)[0][votes[answers(silent)[0], tag] == UNTICKED]
                votes[unticked, tag] = NOT_ASKED
                if len(unticked):
                    lacking.setdefault(silent, []).append(draft.tags[tag])
    context.remarks += [
        f"Nobody ticked {listing(names)} in version {listing(versions[at].name for at in silent)}, so that "
        "counts as not asked there. Set `asked` to all if it was on offer."
        for silent, names in lacking.items()
    ]
    return replace(draft, votes=votes)


def _gaps(versions: Sequence[Version], ticked: Sequence[int]) -> Iterator[tuple[Places, Places, int]]:
    """Yield the versions from a tag's first tick to its last, some beside them, and the ticks to miss."""
    for workflow in sorted({versions[at].workflow for at in ticked}):
        own = [at for at, version in enumerate(versions) if version.workflow == workflow]
        ends = [at for at in ticked if versions[at].workflow == workflow]
        offering = tuple(range(ends[0], ends[-1] + 1))
        majors = {versions[at].numbers[:1] for at in offering}
        for side in (range(own[0], ends[0]), range(ends[-1] + 1, own[-1] + 1)):
            if side:
                yield offering, tuple(side), _MISSING_TICKS_IF_RENAMED
            if rebuilt := tuple(at for at in side if versions[at].numbers[:1] not in majors):
                yield offering, rebuilt, _MISSING_TICKS
