"""Renaming clips, and joining two rows that turn out to be one clip. A name that goes is an alias."""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any

import polars as pl
from sqlalchemy import delete, null, select, update
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.answers import Answers
from earwitness.db.bulk import chunks, select_among, update_rows
from earwitness.db.tables import (
    Alias,
    Annotation,
    Annotator,
    Clip,
    DrawnDetection,
    EventRuling,
    Gold,
    Handout,
    Prediction,
    Project,
    Ruling,
    ShownClip,
    Vector,
)
from earwitness.errors import Conflict
from earwitness.names import clean_name, file_key
from earwitness.paths import is_nested
from earwitness.services.audio import audio_links, segment_links
from earwitness.services.audio.audio_links import HAS_ANSWERS
from earwitness.services.models import model_answers
from earwitness.services.projects import aliases, name_lookup, projects
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import answer_times, ingest, timed_answers
from earwitness.timing import STORED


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
            raise Conflict(f"Another clip is named {new_name!r}. Choose another name.")
        clip, lender = (other, clip) if clip.file_id else (clip, other)
    _change(session, project, {clip.id: new_name}, {lender.id: clip.id} if lender else {})
    session.expire(clip)
    return new_name


def move(session: Session, project: Project, new_names: Mapping[str, str]) -> None:
    """Rename clips that have no audio of their own. Each takes all that a clip of its new name has."""
    ids = name_lookup.find(session, project, Clip, [*new_names, *new_names.values()])
    joined = {ids[new]: ids[old] for old, new in new_names.items() if new in ids}
    _change(session, project, {ids[old]: new for old, new in new_names.items()}, joined)


def _only_completes(session: Session, recording: Clip, clip: Clip) -> bool:
    has_answers = session.scalar(select(HAS_ANSWERS).select_from(Clip).where(Clip.id == recording.id))
    return recording.file_id is not None and clip.file_id is None and not has_answers


def _change(session: Session, project: Project, names: Mapping[int, str], joined: Mapping[int, int]) -> None:
    """`names` has the new names by id, and `joined` the id that stays for each that goes.

    Segments follow their recording, whose alias serves for them all.
    """
    old = name_lookup.names_of(session, Clip, [*names, *joined])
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
    _apply(session, project, names, joined)
    if not parts:
        return
    holders = name_lookup.find(session, project, Clip, following.values())
    same = {i: holders[name] for i, name in following.items() if holders.setdefault(name, i) != i}
    _apply(session, project, {number: name for name, number in holders.items()}, same, aliased=False)
    known = {
        *name_lookup.find(session, project, Clip, spellings),
        *aliases.find(session, project, "clip", spellings),
    }
    aliases.add(session, project, "clip", (pair for pair in spellings.items() if pair[0] not in known))
    audio_links.relink(session, project, [name for number, name, _ in parts if number not in following])


def _apply(
    session: Session,
    project: Project,
    names: Mapping[int, str],
    joined: Mapping[int, int],
    aliased: bool = True,
) -> None:
    old = name_lookup.names_of(session, Clip, [*names, *joined])
    if joined:
        for table in (Annotation, Gold):
            _join_answers(session, project, table, joined, old)
    touched = [*old.values(), *names.values()]
    audio_links.unlink(session, project, touched)
    if joined:
        _join_rows(session, project, joined)
    taken = set(names.values())
    aliases.release(session, project, "clip", taken)
    renamed = [(i, name, file_key(name), segments.whole_key(name), None) for i, name in names.items()]
    update_rows(session, Clip, ("id", "name", "file_name", "whole_key", "whole_id"), renamed)
    gone = ((name, joined.get(number, number)) for number, name in old.items() if name not in taken)
    aliases.add(session, project, "clip", gone if aliased else ())
    project.audio_revision += 1
    audio_links.relink(session, project, touched)


def _join_answers(
    session: Session,
    project: Project,
    table: type[Annotation | Gold],
    joined: Mapping[int, int],
    names: Mapping[int, str],
) -> None:
    """Where one person answered under both names, the later answer stands."""
    who = select(Annotator.name).where(Annotator.id == Annotation.annotator_id).scalar_subquery()
    query = select(
        table.revision,
        table.clip_id,
        who if table is Annotation else null(),
        table.yes,
        table.asked,
        table.marks,
    ).add_columns(*(answer_times.columns(project) if table is Annotation else ()))
    if not (moving := _rows(session, query, table.clip_id, joined)):
        return
    staying = _rows(session, query, table.clip_id, {joined[row[1]] for row in moving})
    _, ids, people, yes, asked, marks, *times = zip(
        *sorted(moving + staying, key=lambda row: row[0]), strict=True
    )
    tags, clips = TagSet(project.tags), pl.Series([names[joined.get(number, number)] for number in ids])
    annotators = pl.Series(people) if table is Annotation else None
    timing = pl.DataFrame(times, STORED, orient="col") if times else None
    votes, events = tags.unpack_votes(yes, asked), timed_answers.of_stored(marks, yes, tags)
    answers = Answers(clips, annotators, tags.names, votes, timing=timing, events=events)
    ingest.merge(session, project, answers, answers.votes.size)
    if table is Annotation:
        lost = pl.Series([row[2] for row in moving]).value_counts().rows()
        ids_of = name_lookup.find(session, project, Annotator, (name for name, _ in lost))
        name_lookup.count_answers(session, project, {ids_of[name]: -count for name, count in lost})
        model_answers.forget_soon(session, project)


def _join_rows(session: Session, project: Project, joined: Mapping[int, int]) -> None:
    fields = (Clip.file_id, Clip.audio, Clip.split, Clip.group)
    for chunk in chunks(joined.items(), 2_000):
        query = select(Clip.id, *fields).where(Clip.id.in_(chain.from_iterable(chunk)))
        rows = {row.id: row._asdict() for row in session.execute(query)}
        filled = [
            {key: value or rows[gone][key] for key, value in rows[kept].items()} for gone, kept in chunk
        ]
        session.execute(update(Clip), filled)
    for table in (Alias, Prediction, EventRuling, DrawnDetection, ShownClip, Handout):
        found = _rows(session, select(table.id, table.clip_id), table.clip_id, joined)
        update_rows(session, table, ("id", "clip_id"), [(number, joined[clip]) for number, clip in found])
    for part in (Vector, Ruling):
        has_own = set(_rows(session, select(part.clip_id), part.clip_id, joined.values()))
        for (gone,) in set(_rows(session, select(part.clip_id), part.clip_id, joined)):
            if (joined[gone],) not in has_own:
                session.execute(update(part).where(part.clip_id == gone).values(clip_id=joined[gone]))
    for ids in chunks(joined):
        session.execute(delete(Clip).where(Clip.id.in_(ids)))
    project.clip_count -= len(joined)
    project.revision += 1  # a running job then checks which clips remain


def _rows(session: Session, query: Any, column: Any, ids: Collection[int]) -> list[tuple[Any, ...]]:
    return list(chain.from_iterable(select_among(session, query, column, ids)))
