"""More like this: which stored clips are searched, and how the matches are told."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from earwitness import backbones, replies, segments
from earwitness.backend import Backend
from earwitness.db.tables import Clip, Document, Job, Project, Vector
from earwitness.errors import Conflict, InvalidInput
from earwitness.remedies import Remedy
from earwitness.services.audio import audio_links, clips, recordings, resolved, segment_links
from earwitness.services.audio.resolved import Resolved
from earwitness.services.jobs import jobs
from earwitness.services.models import models
from earwitness.services.projects import projects
from earwitness.settings import Settings
from earwitness.timeline import FOREVER

MOSTLY_CUT = 0.9  # the share of a recording from which its segments are searched in its place
READ_AT_ONCE, SECONDS_AT_ONCE = 2_000, 20_000
_NETWORK = ("backbone", "variant", "precision")


def start(session: Session, project: Project, request: Document, limits: Settings) -> Job:
    """The query may be any span of a stored recording, also one that is no clip."""
    name, start, end = request["clip"], request["start"] or 0, request["end"]
    place = recordings.find(session, project, name) if segments.MARK in name else None
    if place and not session.scalar(
        select(Clip.id).where(Clip.project_id == project.id, Clip.name == place.name)
    ):
        name, start, end = (
            place.recording,
            place.start + start,
            min(place.end, place.start + (end or math.inf)),
        )
    number = projects.named(session, project, Clip, name).id
    clip = recordings.by_id(session, project, [number])[number]
    settings: Document = _network(session, project, request, clip, limits) | {
        "clip": number,
        "limit": request["limit"],
    }
    if not backbones.takes_vectors(settings["backbone"]):
        settings["key"] = clips.audio_of(session, project, name, start, end)[0]
    elif start or end:
        raise InvalidInput(
            "A vector stands for a whole clip. Leave out `start` and `end`, or name a backbone."
        )
    elif session.get(Vector, number) is None:
        raise Conflict(f"{name!r} has no vector.", Remedy.SEND_VECTORS.on(project.name))
    settings["span"] = start, end or clip.duration
    return jobs.submit(session, project, "search", "predict", settings, max_queued=limits.max_queued_jobs)


def _network(
    session: Session, project: Project, request: Document, clip: Resolved, limits: Settings
) -> Document:
    """By default the active model's, whose embeddings of the training clips are there already."""
    chosen = {name: request[name] for name in _NETWORK}
    known = backbones.every(limits.onnx_backbones)
    able = [name for name, entry in known.items() if entry.pretrained or not entry.module]
    if chosen["backbone"] is None:
        chosen["backbone"] = "passt" if clip.file_id or not session.get(Vector, clip.id) else "embeddings"
        if active := models.active_id(session, project):
            own = models.get(session, project, active).settings
            chosen |= {name: own[name] for name in _NETWORK if own["backbone"] in able and name in own}
    if chosen["backbone"] not in able:
        raise InvalidInput(f"{chosen['backbone']!r} cannot compare sounds. Use one of: {', '.join(able)}.")
    if limits.broker_url is None:  # otherwise the workers may have what this machine lacks
        backbones.require_installed(chosen["backbone"], known[chosen["backbone"]])
    return chosen | {"slowdown": request.get("slowdown") or project.slowdown}


def searchable(backend: Backend, project_id: int, with_vectors: bool) -> Iterator[list[Resolved]]:
    """Yield the clips in parts. No transaction stays open, because embedding a part takes long."""
    last, cut, lengths = 0, list[Resolved](), defaultdict[str, float](float)
    while True:
        with backend.read() as session:
            query = resolved.query(projects.get(session, project_id)).where(
                audio_links.NOT_LENT, ~Clip.for_verdict, Clip.id > last
            )
            if with_vectors:
                query = query.where(exists().where(Vector.clip_id == Clip.id))
            query = query.add_columns(segment_links.IS_CUT).order_by(Clip.id).limit(READ_AT_ONCE)
            rows = session.connection().execute(query).all()
        if not rows:
            break
        last, found = rows[-1].id, list[Resolved]()
        for row in rows:
            clip = resolved.of(row)
            if clip.span:
                lengths[clip.uploaded_as] += clip.span.end - clip.span.start
            if with_vectors or clip.file_id:
                (cut if row[-1] and not with_vectors else found).append(clip)
        yield from _parts(found)
    yield from _parts([clip for clip in cut if lengths[clip.uploaded_as] < MOSTLY_CUT * (clip.duration or 0)])


def _parts(found: list[Resolved]) -> Iterator[list[Resolved]]:
    first, seconds = 0, 0.0
    for place, clip in enumerate(found, 1):
        seconds += clip.duration or 0
        if seconds >= SECONDS_AT_ONCE or place == len(found):
            yield found[first:place]
            first, seconds = place, 0


def matches(
    session: Session,
    project: Project,
    settings: Document,
    found: Sequence[tuple[tuple[int, float, float], float]],
) -> list[replies.Match]:
    """Take each row's clip and span, best first. One that overlaps the query or a better one is left out."""
    start, end = settings["span"]
    rows = [((settings["clip"], start, end or math.inf), math.inf), *found]
    named = recordings.by_id(session, project, (number for (number, _, _), _ in rows))
    taken, items = defaultdict[str, list[tuple[float, float]]](list), list[replies.Match]()
    for (number, start, end), similarity in rows:
        if (clip := named.get(number)) is None or len(items) == settings["limit"]:
            continue
        within, recording = recordings.span_of(clip.name), recordings.of(clip)
        start, end = round(within.start + start, 6), round(min(within.start + end, within.end), 6)
        if any(start < other_end and other_start < end for other_start, other_end in taken[recording]):
            continue
        taken[recording].append((start, end))
        if similarity < math.inf:
            ends, alike = end if end < FOREVER else None, round(similarity, 4)
            items.append(
                {"clip": clip.name, "recording": recording, "start": start, "end": ends, "similarity": alike}
            )
    return items
