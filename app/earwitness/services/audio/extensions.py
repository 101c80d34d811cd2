"""Votes on `park` and on `park.wav` are on one clip, which takes the name with the extension."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import chain

import polars as pl
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.db.bulk import chunks, select_among
from earwitness.db.tables import Alias, Annotation, Clip, Gold, Project
from earwitness.names import AUDIO_EXTENSION, MAX_NAME_LENGTH, file_key
from earwitness.services.audio import resolved
from earwitness.services.audio.audio_links import HAS_ANSWERS

_EXTENSION = rf"(?i){AUDIO_EXTENSION}(?<span>#t=[^#]*)?$"


def removed(names: pl.Series) -> pl.Series:
    return names.str.replace(_EXTENSION, "${span}")


def twins(session: Session, project: Project, sent: pl.Series) -> tuple[dict[str, str], dict[str, str]]:
    """Return new names for stored clips, and for those of a file's distinct clips."""
    connection, own = session.connection(), Clip.project_id == project.id
    current = dict(connection.execute(select(Alias.name, Clip.name).join(Clip).where(own)).all())
    known = pl.Series([*connection.scalars(select(Clip.name).where(own)), *current], dtype=pl.String)
    others = known.filter(~known.replace(current).is_in(sent.implode()))
    gaining, lacking = _with_extension(others, sent), _with_extension(sent, others)
    involved = {current.get(name, name) for pair in (*gaining.items(), *lacking.items()) for name in pair}
    query = resolved.query(project).add_columns(HAS_ANSWERS)
    rows = [row for chunk in chunks(involved) for row in session.execute(query.where(Clip.name.in_(chunk)))]
    stored, voted = {row.name for row in rows}, {row.name for row in rows if row[-1]}
    audible = {row.name for row in rows if resolved.of(row).file_id}

    moves, redirects = {}, {}
    for bare, full in gaining.items():
        clip = current.get(bare, bare)
        # A name that the user chose stays, unless the file's is the one that finds the audio.
        if clip not in audible and (bare in (clip, clip.rpartition(".")[0]) or full in audible):
            moves[clip] = full
        elif clip != bare and full not in voted:
            redirects[full] = clip
    for bare, full in lacking.items():
        # Audio alone is not enough: the mismatch is reported, and `clip_extension` mends it.
        if (clip := current.get(full, full)) in voted and bare not in audible:
            redirects[bare] = clip
            if bare in stored:
                moves[bare] = clip
    # Of several that would take one name, one does.
    return {old: new for new, old in {new: old for old, new in moves.items()}.items()}, redirects


def awaiting(session: Session, project: Project, uploaded: Collection[str]) -> dict[str, str]:
    """Return new names for marked clips that wait for this audio. Label files leave out its extension."""
    extensions = defaultdict(set)
    for name in uploaded:
        if found := re.search(rf"(?i){AUDIO_EXTENSION}$", key := file_key(name)):
            extensions[key[: found.start()]].add(found[0])
    firsts = (
        select(table.clip_id).where(table.clip_id == Clip.id, table.marks.is_not(None)).limit(1)
        for table in (Annotation, Gold)
    )
    is_marked = func.coalesce(*(first.scalar_subquery() for first in firsts)).is_not(None)
    silent = Clip.project_id == project.id, Clip.file_id.is_(None), Clip.recording_id.is_(None)
    moves = {}
    for stem in (Clip.file_name, Clip.whole_key):
        query = select(Clip.name, stem).where(*silent, is_marked)
        for name, key in chain.from_iterable(select_among(session, query, stem, extensions)):
            if len(extensions[key]) == 1:
                recording, mark, span = name.partition(segments.MARK)
                moves[name] = recording + min(extensions[key]) + mark + span
    return {old: new for old, new in moves.items() if len(new) <= MAX_NAME_LENGTH}


def _with_extension(bare: pl.Series, full: pl.Series) -> dict[str, str]:
    """Pair each of `bare` with the only one of `full` that is the same but for an audio extension."""
    names = pl.DataFrame({"bare": removed(full), "full": full})
    found = names.filter(pl.col("bare").is_in(bare.implode()), pl.col("bare") != pl.col("full"))
    return dict(found.filter(pl.col("bare").is_unique()).rows())
