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
    "missing-extension": "One name has an extension and the other has none. Accept the suggested matches, "
    "or import the votes again with `clip_extension`.",
    "different-extension": "The names have different extensions. Accept the suggested matches, "
    "or rename one.",
    "letter-case": "The names differ in letter case. Accept the suggested matches, or rename one.",
    "spelling": "The names differ in spaces or punctuation. Accept the suggested matches, or rename one.",
    "shared-file-name": "Several clips have this file name. Use the same folders in the votes and the audio.",
    "past-the-end": "The segment starts after its recording ends. Check the unit of the times, and whether "
    "the whole recording was uploaded.",
    "no-similar-name": "Nothing on the other side has a similar name. It may not have been sent yet.",
}
_EXTENSION = re.compile(rf"{AUDIO_EXTENSION}$", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[\W_]+")
_Borrower = aliased(Clip)
Place = tuple[str, str]  # a folder, and the outline of a file name


class Finding(NamedTuple):
    name: str
    cause: Mismatch
    similar: str | None


class _Survey(NamedTuple):
    matched: int
    cut: int
    votes: Iterable[Finding]
    audio: Iterable[Finding]


def describe(session: Session, project: Project) -> replies.Matches:
    """Gold counts as votes here. A recording that has segments is not waiting for votes of its own."""
    if not audio_links.has_audio(session, project):  # usual at a large import, and needs no names compared
        silent = _silent(project)
        total, first = (
            _count(session, silent),
            session.scalars(silent.order_by(Clip.name).limit(EXAMPLES)).all(),
        )
        causes = [cause | {"count": total} for cause in _side(_explain(first, [], {}))["causes"]]
        return _summary(0, 0, {"count": total, "causes": causes}, _side([]))
    matched, cut, votes, audio = _survey(session, project)
    return _summary(matched, cut, _side(votes), _side(audio))


def lacking_audio(session: Session, project: Project) -> Iterable[Finding]:
    return _survey(session, project).votes


def _silent(project: Project) -> Select[str]:
    own = select(Clip.name).where(Clip.project_id == project.id)
    return own.where(Clip.file_id.is_(None), Clip.recording_id.is_(None), HAS_ANSWERS)


def _count(session: Session, query: Select[str]) -> int:
    return session.connection().scalars(query.with_only_columns(func.count())).one()


def _survey(session: Session, project: Project) -> _Survey:
    connection, names = session.connection(), select(Clip.name).where(Clip.project_id == project.id)
    is_whole = Clip.whole_key.is_(None)
    heard = names.where(Clip.file_id.is_not(None) | Clip.recording_id.is_not(None), HAS_ANSWERS, is_whole)
    lent = select(_Borrower.id).where(
        _Borrower.recording_id == Clip.id, audio_links.has_answers(_Borrower.id)
    )
    unvoted = names.where(Clip.file_id.is_not(None), ~HAS_ANSWERS, lent.limit(1).scalar_subquery().is_(None))
    unplayable, unheard, cut = (
        sorted(connection.scalars(query))
        for query in (_silent(project).where(is_whole), unvoted.where(~IS_CUT), unvoted.where(IS_CUT))
    )
    matched, late = _count(session, heard), []
    for part in map(resolved.of, connection.execute(resolved.query(project).where(~is_whole, HAS_ANSWERS))):
        if part.file_id:
            matched += 1
        elif part.facts:
            late.append(Finding(part.name, "past-the-end", None))
        else:
            unplayable.append(part.name)
    if not unplayable and not unheard:
        return _Survey(matched, len(cut), sorted(late), [])
    unplayable.sort()
    beside = {place_of(name): name for name in sorted(connection.scalars(heard))}
    votes = chain(_explain(unplayable, unheard + cut, beside), sorted(late))
    return _Survey(matched, len(cut), votes, _explain(unheard, unplayable, beside))


def _summary(matched: int, cut: int, votes: replies.Unmatched, audio: replies.Unmatched) -> replies.Matches:
    return {
        "matched": matched,
        "cut_recordings": cut,
        "votes_without_audio": votes,
        "audio_without_votes": audio,
    }


def _explain(names: Sequence[str], lonely: Sequence[str], paired: Mapping[Place, str]) -> Iterable[Finding]:
    """Look among the other side's lonely names in any folder, then among paired ones in the same folder."""
    if not names:
        return
    by_file_name = {_file_name(name): name for name in reversed(lonely)}
    by_outline = {_outline(short): name for short, name in by_file_name.items()}
    by_place = {place_of(name): name for name in lonely}
    for name in names:
        short, place = _file_name(name), place_of(name)
        similar = (
            by_file_name.get(short) or by_place.get(place) or paired.get(place) or by_outline.get(place[1])
        )
        yield Finding(name, _cause(short, _file_name(similar)) if similar else "no-similar-name", similar)


def _file_name(name: str) -> str:
    """A segment is compared by its recording."""
    return file_name(segments.split(name)[0])


def place_of(name: str) -> Place:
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


def _side(findings: Iterable[Finding]) -> replies.Unmatched:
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
