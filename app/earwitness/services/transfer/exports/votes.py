"""Exports of what the project was given."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import func, select

from earwitness.answers import NOT_ASKED, YES
from earwitness.db.tables import Annotation, Annotator, Clip, Gold, Pseudonym
from earwitness.formats.exports.votes import CLIP_COLUMNS, votes_frame
from earwitness.pseudonyms import KEY
from earwitness.replies import Listing
from earwitness.services.audio import audio_links, resolved
from earwitness.services.collecting.participants import listing as list_participants
from earwitness.services.paging import Page
from earwitness.services.projects.aliases import listing as list_aliases
from earwitness.services.projects.tags import listed as list_tags
from earwitness.services.transfer.exports.scope import ROWS_AT_ONCE, ExportScope, Frames, text
from earwitness.timing import GIVEN

_ANSWERS = (
    select(Clip.name, Annotator.name, Annotation.yes, Annotation.asked)
    .select_from(Annotation)
    .join(Clip)
    .join(Annotator)
    .order_by(Clip.id, Annotation.annotator_id)
)


def annotations(source: ExportScope) -> Frames:
    """The times, the lengths and the rounds each have a column only where some answer has one."""
    own, fields = Clip.project_id == source.project.id, [getattr(Annotation, name) for name in GIVEN]
    counts = source.session.execute(select(*map(func.count, fields)).join(Clip).where(own)).one()
    known = [field for field, count in zip(fields, counts, strict=True) if count]
    schema = {field.key: GIVEN[field.key] for field in known}
    for names, people, yes, asked, *times in source.parts(_ANSWERS.add_columns(*known).where(own)):
        votes, timing = source.tags.unpack_votes(yes, asked), pl.DataFrame(times, schema, orient="col")
        yield votes_frame(names, people, source.tags.names, votes, timing)


def gold(source: ExportScope) -> Frames:
    query = select(Clip.name, Gold.yes, Gold.asked).join(Gold).where(Clip.project_id == source.project.id)
    for names, yes, asked in source.parts(query.order_by(Clip.id)):
        yield votes_frame(names, None, source.tags.names, source.tags.unpack_votes(yes, asked))


def clips(source: ExportScope) -> Frames:
    query = resolved.query(source.project).where(audio_links.NOT_LENT)
    schema = dict(zip(CLIP_COLUMNS, (pl.String, pl.String, pl.String, pl.Float64, pl.String), strict=True))
    for columns in source.parts(query.order_by(Clip.id), per_tag=0):
        found = map(resolved.of, zip(*columns, strict=True))
        rows = [(clip.name, clip.split, clip.group, clip.duration, clip.file_id) for clip in found]
        yield pl.DataFrame(rows, schema, orient="row")


def tags(source: ExportScope) -> Frames:
    rows = [(tag["name"], tag["parent"]) for tag in list_tags(source.project)]
    yield pl.DataFrame(rows, {"tag": pl.String, "parent": pl.String}, orient="row")


def aliases(source: ExportScope) -> Frames:
    schema = dict.fromkeys(("kind", "name", "into"), pl.String)
    return _pages(partial(list_aliases, source.session, source.project, kind=None), schema)


def pseudonyms(source: ExportScope) -> Frames:
    query = select(Pseudonym.name, Annotator.name, Pseudonym.merged).join(Annotator)
    query = query.where(Pseudonym.project_id == source.project.id).order_by(Pseudonym.name)
    for columns in source.parts(query, per_tag=0):
        yield pl.DataFrame(columns, KEY, orient="col")


def participants(source: ExportScope) -> Frames:
    counts = ("answers", "cannot_tell", "practice", "practice_right", "gold", "gold_right", "invitation")
    schema = {
        **dict.fromkeys(("annotator", "claimed_id", "code", "status", "seen_at"), pl.String),
        **dict.fromkeys(counts, pl.Int64),
    }
    return _pages(partial(list_participants, source.session, source.project), schema)


def _pages(listing: Callable[[Page], Listing[Any]], schema: Mapping[str, Any]) -> Frames:
    page = Page(ROWS_AT_ONCE, None)
    while True:
        listed = listing(page)
        yield pl.DataFrame(listed["items"], schema)
        if listed["next"] is None:
            return
        page = Page(ROWS_AT_ONCE, listed["next"])


def crowd_kit(source: ExportScope) -> Frames:
    """Crowd-Kit takes one label per task, so with several tags each (clip, tag) is a yes-or-no task."""
    tags, query = source.tags, _ANSWERS.where(Clip.project_id == source.project.id)
    # The tag's number keeps tasks apart whatever characters the names hold.
    prefixes = text([f"{number}:" for number in range(len(tags))])
    for names, people, yes, asked in source.parts(query, per_tag=1 if source.single else 5):
        votes = tags.unpack_votes(yes, asked)
        rows, columns = np.nonzero(votes == YES if source.single else votes != NOT_ASKED)
        clip, worker, tag = text(names)[rows], text(people)[rows], text(tags.names)[columns]
        if source.single:
            yield pl.DataFrame({"task": clip, "worker": worker, "label": tag})
        else:
            task, label = prefixes[columns] + clip, votes[rows, columns]
            yield pl.DataFrame({"task": task, "worker": worker, "label": label, "clip": clip, "tag": tag})
