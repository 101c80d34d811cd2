"""Votes without audio and audio without votes, each with its likely cause."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, aliased

from earwitness import replies, segments
from earwitness.choices import Mismatch
from earwitness.db.tables import Clip, Project
from earwitness.names import AUDIO_EXTENSION, file_name
from earwitness.services.audio import audio_links, resolved
from earwitness.services.audio.audio_links import HAS_ANSWERS
from earwitness.services.audio.segment_links import IS_CUT

EXAMPLES = 5
CAUSES: dict[Mismatch, str] = {
    "missing-extension": "One name has an extension and the other has none. Import the votes again "
    "with `clip_extension`, or rename one to match.",
    "different-extension": "The names have different extensions. Rename one to match.",
    "letter-case": "The names differ in letter case. Rename one to match.",
    "spelling": "The names differ in spaces or punctuation. Rename one to match.",
    "shared-file-name": "Several clips have this file name. Use the same folders in the votes and the audio.",
    "past-the-end": "The segment starts after its recording ends. Check the unit of the times, and whether "
    "the whole recording was uploaded.",
    "no-similar-name": "Nothing on the other side has a similar name. It may not have been sent yet.",
}
_EXTENSION = re.compile(rf"{AUDIO_EXTENSION}$", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[\W_]+")
_Borrower = aliased(Clip)
Place = tuple[str, str]  # a folder, and the outline of a file name


class _Finding(NamedTuple):
    name: str
    cause: Mismatch
    similar: str | None


def describe(session: Session, project: Project) -> replies.Matches:
    """Gold counts as votes here. A recording that has segments is not waiting for votes of its own."""
    connection, names = session.connection(), select(Clip.name).where(Clip.project_id == project.id)
    silent = names.where(Clip.file_id.is_(None), Clip.recording_id.is_(None), HAS_ANSWERS)

    def count(query: Select[str]) -> int:
        return connection.scalars(query.with_only_columns(func.count())).one()

    if not audio_links.has_audio(session, project):  # usual at a large import, and needs no names compared
        total, first = count(silent), connection.scalars(silent.order_by(Clip.name).limit(EXAMPLES)).all()
        causes = [cause | {"count": total} for cause in _side(_explain(first, [], {}))["causes"]]
        return _summary(0, 0, {"count": total, "causes": causes}, _side([]))

    is_whole = Clip.whole_key.is_(None)
    heard = names.where(Clip.file_id.is_not(None) | Clip.recording_id.is_not(None), HAS_ANSWERS, is_whole)
    lent = select(_Borrower.id).where(
        _Borrower.recording_id == Clip.id, audio_links.has_answers(_Borrower.id)
    )
    unvoted = names.where(Clip.file_id.is_not(None), ~HAS_ANSWERS, lent.limit(1).scalar_subquery().is_(None))
    unplayable, unheard, cut = (
        sorted(connection.scalars(query))
        for query in (silent.where(is_whole), unvoted.where(~IS_CUT), unvoted.where(IS_CUT))
    )
    matched, late = count(heard), []
    for part in map(resolved.of, connection.execute(resolved.query(project).where(~is_whole, HAS_ANSWERS))):
        if part.file_id:
            matched += 1
        elif part.facts:
            late.append(_Finding(part.name, "past-the-end", None))
        else:
            unplayable.append(part.name)
    if not unplayable and not unheard:
        return _summary(matched, len(cut), _side(sorted(late)), _side([]))
    unplayable.sort()
    beside = {_place(name): name for name in sorted(connection.scalars(heard))}
    return _summary(
        matched,
        len(cut),
        _side(chain(_explain(unplayable, unheard + cut, beside), sorted(late))),
        _side(_explain(unheard, unplayable, beside)),
    )


def _summary(matched: int, cut: int, votes: replies.Unmatched, audio: replies.Unmatched) -> replies.Matches:
    return {
        "matched": matched,
        "cut_recordings": cut,
        "votes_without_audio": votes,
        "audio_without_votes": audio,
    }


def _explain(names: Sequence[str], lonely: Sequence[str], paired: Mapping[Place, str]) -> Iterable[_Finding]:
    """Look among the other side's lonely names in any folder, then among paired ones in the same folder."""
    if not names:
        return
    by_file_name = {_file_name(name): name for name in reversed(lonely)}
    by_outline = {_outline(short): name for short, name in by_file_name.items()}
    by_place = {_place(name): name for name in lonely}
    for name in names:
        short, place = _file_name(name), _place(name)
        similar = (
            by_file_name.get(short) or by_place.get(place) or paired.get(place) or by_outline.get(place[1])
        )
        yield _Finding(name, _cause(short, _file_name(similar)) if similar else "no-similar-name", similar)


def _file_name(name: str) -> str:
    """A segment is compared by its recording."""
    return file_name(segments.split(name)[0])


def _place(name: str) -> Place:
    return name.removesuffix(file_name(name)), _outline(_file_name(name))


def _outline(name: str) -> str:
    """What is left of a file name without its extension, case and style of punctuation."""
    stem = unicodedata.normalize("NFC", unquote(_EXTENSION.sub("", name)))
    return _PUNCTUATION.sub(" ", stem.casefold()).strip() or name


def _cause(name: str, other: str) -> Mismatch:
    if name == other:
        return "shared-file-name"
    if name.casefold() == other.casefold():
        return "letter-case"
    one, two = _EXTENSION.search(name), _EXTENSION.search(other)
    if bool(one) != bool(two):
        return "missing-extension"
    return "different-extension" if one and two and one[0].lower() != two[0].lower() else "spelling"


def _side(findings: Iterable[_Finding]) -> replies.Unmatched:
    counts: Counter[Mismatch] = Counter()
    examples: dict[str, list[replies.Example]] = {cause: [] for cause in CAUSES}
    for name, cause, similar in findings:
        counts[cause] += 1
        if counts[cause] <= EXAMPLES:
            examples[cause].append({"name": name, "similar": similar})
    causes: list[replies.Cause] = [
        {"cause": cause, "detail": CAUSES[cause], "count": count, "examples": examples[cause]}
        for cause, count in counts.most_common()
    ]
    return {"count": counts.total(), "causes": causes}
