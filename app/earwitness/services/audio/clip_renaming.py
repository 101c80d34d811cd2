"""Renaming clips, and joining two rows that turn out to be one clip. A name that goes is an alias."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.db.bulk import update_rows
from earwitness.db.tables import (
    Clip,
    Project,
)
from earwitness.errors import Conflict
from earwitness.names import alphabetical, clean_name, file_key
from earwitness.paths import is_nested
from earwitness.services.audio import audio_links, segment_links
from earwitness.services.audio.audio_links import HAS_ANSWERS
from earwitness.services.merging import clip_rows
from earwitness.services.merging.outcome import Outcome
from earwitness.services.projects import aliases, name_lookup, projects


def rename(session: Session, project: Project, name: str, new_name: str) -> str:
    """Taking the name of another clip joins the two, if one has only audio and the other has none."""
    clip = projects.named(session, project, Clip, name)
    new_name = clean_name(new_name, "clip")
    if new_name == clip.name or (new_name := aliases.tidied(new_name, "clip")) == clip.name:
        return new_name
    lender = audio_links.hidden_lender(session, clip)
    other = session.scalar(select(Clip).where(Clip.project_id == project.id, Clip.name == new_name))
    if lender and lender is not other and not is_nested(clip.name, lender.name):
        lender = None  # it stood in, but is not surely the same recording
    if clip.whole_id and not (clip.file_id or other or segments.whole_key(new_name)):
        raise Conflict(
            f"{clip.name!r} is a segment, whose name says where its audio is. Rename its recording instead."
        )
    if other and other is not lender:
        if lender or not (_only_completes(session, other, clip) or _only_completes(session, clip, other)):
            raise Conflict(f"Another clip is named {new_name!r}. Choose another name, or merge the two.")
        clip, lender = (other, clip) if clip.file_id else (clip, other)
    change(session, project, {clip.id: new_name}, {lender.id: clip.id} if lender else {})
    session.expire(clip)
    return new_name


def move(session: Session, project: Project, new_names: Mapping[str, str]) -> Outcome:
    """Rename clips that have no audio of their own. Each takes all that a clip of its new name has."""
    ids = name_lookup.find(session, project, Clip, [*new_names, *new_names.values()])
    joined = {ids[new]: ids[old] for old, new in new_names.items() if new in ids}
    return change(session, project, {ids[old]: new for old, new in new_names.items()}, joined)


def _only_completes(session: Session, recording: Clip, clip: Clip) -> bool:
    has_answers = session.scalar(select(HAS_ANSWERS).select_from(Clip).where(Clip.id == recording.id))
    return recording.file_id is not None and clip.file_id is None and not has_answers


def change(
    session: Session, project: Project, names: Mapping[int, str], joined: Mapping[int, int]
) -> Outcome:
    """`names` has the new names by id, and `joined` the id that stays for each that goes.

    Segments follow their recording, whose alias serves for them all.
    """
    old, outcome = name_lookup.names_of(session, Clip, [*names, *joined]), Outcome()
    parts = segment_links.of_recordings(session, old)
    following, spellings = {}, {}
    for number, name, whole in parts:
        (recording, span), kept = segments.split(name), joined.get(whole, whole)
        # Another folder's recording may stand in, but is not surely the same.
        if span and is_nested(recording, old[whole]):
            following[number] = clean_name(
                segments.name_of(names.get(kept, old.get(kept, "")), *span), "clip"
            )
            spellings[recording] = kept
    audio_links.unlink(session, project, [name for _, name, _ in parts])
    loose = [(number, None) for number, _, whole in parts if number not in following or whole in joined]
    update_rows(session, Clip, ("id", "whole_id"), loose)
    _apply(session, project, names, joined, outcome)
    if not parts:
        return outcome
    holders = name_lookup.find(session, project, Clip, following.values())
    same = {i: holders[name] for i, name in following.items() if holders.setdefault(name, i) != i}
    _apply(session, project, {number: name for name, number in holders.items()}, same, outcome, aliased=False)
    known = {
        *name_lookup.find(session, project, Clip, spellings),
        *aliases.find(session, project, "clip", spellings),
    }
    aliases.add(session, project, "clip", (pair for pair in spellings.items() if pair[0] not in known))
    audio_links.relink(session, project, [name for number, name, _ in parts if number not in following])
    return outcome


def _apply(
    session: Session,
    project: Project,
    names: Mapping[int, str],
    joined: Mapping[int, int],
    outcome: Outcome,
    aliased: bool = True,
) -> None:
    old = name_lookup.names_of(session, Clip, [*names, *joined])
    touched = [*old.values(), *names.values()]
    audio_links.unlink(session, project, touched)
    if joined:
        clip_rows.join(session, project, joined, outcome)
    taken = set(names.values())
    aliases.release(session, project, "clip", taken)
    renamed = [(i, n, file_key(n), alphabetical(n), segments.whole_key(n), None) for i, n in names.items()]
    update_rows(session, Clip, ("id", "name", "file_name", "sort_key", "whole_key", "whole_id"), renamed)
    gone = ((name, joined.get(number, number)) for number, name in old.items() if name not in taken)
    aliases.add(session, project, "clip", gone if aliased else ())
    project.audio_revision += 1
    audio_links.relink(session, project, touched)
