"""The names that are published with an annotator's name taken out."""

from itertools import chain

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import segments
from earwitness.db.tables import Alias, Annotator, Clip, Participant, Project
from earwitness.mentions import Mentions
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import erasures


def mentions(session: Session, project: Project, hidden: bool) -> Mentions:
    """Of every name that an annotator has or had, or of none if they need not be `hidden`."""
    own = Annotator.project_id == project.id
    queries = (
        select(Annotator.name).where(own),
        select(Alias.name).filter_by(project_id=project.id, kind="annotator"),
        select(Participant.claimed_id).join(Annotator).where(own),
    )
    names = filter(None, chain.from_iterable(map(session.scalars, queries if hidden else ())))
    secret = project.created_at.hex().encode()  # never published, and the same in a restored archive
    deleted = erasures.recogniser(session, project) if hidden else None
    return Mentions(names, TagSet(project.tags).names, secret, deleted)


def key(session: Session, project: Project) -> pl.DataFrame:
    """It joins what is published to the lead's own files."""
    found, names = mentions(session, project, hidden=True), {project.name, *TagSet(project.tags).names}
    for clip, group in session.execute(select(Clip.name, Clip.group).filter_by(project_id=project.id)):
        names.update((clip, segments.split(clip)[0], group or clip))
    found.hide(pl.Series(list(names)))
    rows = sorted((published, name) for name, published in found.changed.items())
    return pl.DataFrame(rows, {"published": pl.String, "name": pl.String}, orient="row")
