"""Find the recordings that marks are on. A label file's name seldom has the audio's extension."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from earwitness import segments
from earwitness.answers import Answers
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import listing
from earwitness.names import AUDIO_EXTENSION, did_you_mean, file_name
from earwitness.paths import is_nested

_EXTENSION = re.compile(rf"(?i){AUDIO_EXTENSION}$")


def _stem(name: str) -> str:
    return unicodedata.normalize("NFC", _EXTENSION.sub("", file_name(name)))


class Recordings:
    """Known names of recordings, each with whether it has answers already."""

    def __init__(self, names: Mapping[str, bool] | Iterable[str] = ()) -> None:
        self.names = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names, False)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            self._by_stem[_stem(name)].append(name)

    def like(self, clip: str) -> list[str]:
        """Return those that a name may mean, the closest only."""
        name = segments.split(clip)[0]
        if name in self.names:
            return [name]
        found = self._by_stem.get(_stem(name), [])
        if extension := _EXTENSION.search(name):
            found = [each for each in found if each.endswith(extension[0])]
        bare = _EXTENSION.sub("", name)
        same = [each for each in found if _EXTENSION.sub("", each) == bare]
        return same or [each for each in found if is_nested(_EXTENSION.sub("", each), bare)] or found

    def completed(self, clip: str) -> str:
        """Give a name the extension of its recording, or the whole name under which that has answers."""
        name, span = segments.split(clip)
        if _EXTENSION.search(name) or not (found := self.like(name)):
            return clip
        if len(found) > 1:
            raise InvalidInput(
                f"The marks on {name[:100]!r} could be on any of {listing(sorted(found), 3)}. Put the "
                "recording's folder or extension in the name, or set `clip_extension`."
            )
        extension = _EXTENSION.search(found[0])
        name = found[0] if self.names[found[0]] else name + (extension[0] if extension else "")
        return segments.name_of(name, *span) if span else name

    def renamed(self, answers: Answers) -> Answers:
        names = {clip: self.completed(clip) for clip in answers.clips.unique().sort()}
        changed = {old: new for old, new in names.items() if old != new}
        return replace(answers, clips=answers.clips.replace(changed)) if changed else answers

    def check_known(self, answers: Answers) -> None:
        unknown = [clip for clip in answers.clips.unique(maintain_order=True) if not self.like(clip)]
        if unknown and self.names:
            row = 0 if answers.rows is None else answers.rows[answers.clips.index_of(unknown[0])]
            others = f" It is one of {len(unknown):,} that the project lacks." * (len(unknown) > 1)
            near = did_you_mean(file_name(unknown[0]), map(file_name, list(self.names)[:5000]))
            raise InvalidInput(
                f"{f'Row {row}: ' if row else ''}Unknown recording {unknown[0][:100]!r}.{near}{others} "
                "Correct the name or upload the audio. To send the audio later, set `audio_later`."
            )
