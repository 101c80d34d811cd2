"""Among clips with one file name, decide which recording each clip with no audio means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from earwitness.paths import is_nested

Namesake = Any  # a row with `name`, `file_id` and `voted`
Pair = tuple[Namesake, Namesake]


def folders_of(path: str) -> list[str]:
    """The innermost first."""
    return re.split(r"[/\\]", unicodedata.normalize("NFC", path))[-2::-1]


def pair_up(clips: Sequence[Namesake]) -> list[Pair]:
    """Return pairs of a clip and the recording that it means. Where that could be either of two, neither."""
    silent = [clip for clip in clips if clip.file_id is None]
    wanting = [clip for clip in silent if clip.voted] or silent
    recordings = sorted((clip for clip in clips if clip.file_id is not None), key=lambda clip: clip.name)
    left = {clip: folders_of(clip.name) for clip in (*wanting, *recordings)}
    pairs, alone = [], True
    # Those that share the most folders are settled first.
    for depth in range(max(map(len, left.values()), default=0), -1, -1):
        groups = defaultdict(list)
        for clip, folders in left.items():
            if len(folders) >= depth:
                groups[tuple(folders[:depth])].append(clip)
        met = [group for group in groups.values() if group[0].file_id is None and group[-1].file_id]
        for group in met:
            # Once folders have told some apart, other folders are not a mere matter of where files are kept.
            pairs += [pair for pair in _only_pair(group) if alone or is_nested(pair[0].name, pair[1].name)]
            for clip in group:
                del left[clip]
        alone = alone and not met
    return pairs


def _only_pair(group: list[Namesake]) -> list[Pair]:
    clip, *recordings = group
    if recordings[0].file_id is None:
        return []
    # With votes on both `site1/a.wav` and `site2/a.wav`, the second's audio is missing, not shared.
    taken = {each.file_id for each in recordings if each.voted and not _lies_below(each, clip)}
    free = [each for each in recordings if each.file_id not in taken]
    # The same audio, uploaded under two paths, is still one recording.
    return [(clip, free[0])] if len({each.file_id for each in free}) == 1 else []


def _lies_below(recording: Namesake, clip: Namesake) -> bool:
    folders = folders_of(clip.name)
    return folders_of(recording.name)[: len(folders)] == folders
