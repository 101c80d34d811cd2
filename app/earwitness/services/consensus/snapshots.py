"""A project's votes, gold and clips at one moment, as the arrays that the methods take."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from earwitness.answers import NOT_ASKED, YES, VoteArray
from earwitness.backbones import takes_vectors
from earwitness.db.bulk import select_among
from earwitness.db.tables import Annotation, Annotator, Clip, Gold, Project, Ruling
from earwitness.errors import Conflict, InvalidInput
from earwitness.remedies import Remedy
from earwitness.services.audio import audio_links, resolved, segment_links, vectors
from earwitness.services.consensus import exclusions, timelines
from earwitness.services.projects import name_lookup, parents
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import answer_times, ruled_gold
from earwitness.tag_tree import Tree
from earwitness.timeline import Timeline
from earwitness.timing import STORED, as_arrays

FORMAT_VERSION = 2
_TIMELINE = "timeline_"
Ids = NDArray[np.int64]


@dataclass(frozen=True)
class Snapshot:
    """Clips and annotators are numbered in the order of their names, so no result depends on row order."""

    revision: int
    audio_revision: int
    single: bool
    tag_slots: list[str | None]
    clip_ids: Ids
    annotator_ids: Ids
    clip: NDArray[np.int32]
    annotator: NDArray[np.int32]
    answer: VoteArray
    time: NDArray[np.float64]  # when each answer was given, or else a time that orders it by its sending
    timed: NDArray[np.bool_]  # whether that is the answer's own `answered_at`
    seconds: NDArray[np.float64]  # NaN where unknown
    round: NDArray[np.int32]  # a place in `rounds`, or -1
    rounds: list[str]  # in the order in which they began
    gold: VoteArray  # with all that the tree implies, unlike `answer`
    unruled_gold: VoteArray  # with every ruling undone; disputed clips are no fair sample to score on
    audio: list[str | None]
    duration: NDArray[np.float64]  # of each clip's audio, or NaN
    splits: list[str | None]
    groups: list[str | None]
    vectors: NDArray[np.float32] | None
    features: list[str] | None
    excluded: list[int] = field(default_factory=list)  # annotators, by the project or the request
    recordings: list[int] | None = None  # equal for a recording and its segments
    excluded_rounds: list[list[Any]] = field(default_factory=list)  # each an annotator and a round
    dropped_clips: int = 0  # those that only they heard, and that have no gold
    timeline: Timeline | None = None  # where any answer or gold is timed
    parents: dict[str, str] = field(default_factory=dict)  # of the tags that have one
    for_verdict: list[int] = field(default_factory=list)  # ids of the segments that checks made

    @property
    def tags(self) -> TagSet:
        return TagSet(self.tag_slots)

    @property
    def tree(self) -> Tree:
        return Tree.of(self.tags.names, self.parents)

    def votes_hash(self) -> str:
        digest = hashlib.sha256(orjson.dumps(self.tags.names))
        for array in (self.clip, self.annotator, self.answer):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        if line := values.pop("timeline"):
            values |= {_TIMELINE + name: array for name, array in line._asdict().items()}
        arrays: dict[str, Any] = {
            name: value for name, value in values.items() if isinstance(value, np.ndarray)
        }
        rest = {name: value for name, value in values.items() if name not in arrays}
        file = io.BytesIO()
        header = np.frombuffer(orjson.dumps({"format": FORMAT_VERSION, "fields": rest}), np.uint8)
        np.savez_compressed(file, header=header, **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Snapshot":
        arrays = dict(np.load(io.BytesIO(data)))
        header = orjson.loads(arrays.pop("header").tobytes())
        if header["format"] == 1:
            answers, clips = len(arrays["clip"]), len(arrays["clip_ids"])
            untimed = {"time": 0.0, "timed": False, "seconds": np.nan, "round": np.int32(-1)}
            arrays |= {name: np.full(answers, value) for name, value in untimed.items()}
            header["fields"] |= {"rounds": [], "duration": np.full(clips, np.nan)}
        if line := [arrays.pop(_TIMELINE + name) for name in Timeline._fields if _TIMELINE + name in arrays]:
            header["fields"]["timeline"] = Timeline(*line)
        return cls(**header["fields"], **arrays)


def require_votes(project: Project) -> None:
    if project.annotation_count == 0 or len(TagSet(project.tags)) == 0:
        raise Conflict("The project has no votes yet.", Remedy.SEND_VOTES.on(project.name))


def require_inputs(session: Session, project: Project, backbone: str) -> None:
    """Refuse at once where no clip has both votes and what the backbone takes."""
    require_votes(project)
    if takes_vectors(backbone):
        if vectors.dimension(session, project) is None:
            raise Conflict("No clip has a vector.", Remedy.SEND_VECTORS.on(project.name))
        return
    with_audio = Clip.file_id.is_not(None) | Clip.recording_id.is_not(None)
    if audio_links.has_audio(session, project):
        with_audio |= Clip.whole_id.is_not(None)
    voted = exists().where(Annotation.clip_id == Clip.id)
    if not session.scalar(select(exists().where(Clip.project_id == project.id, with_audio, voted))):
        raise Conflict("No clip has both audio and votes.", Remedy.SEND_AUDIO.on(project.name))


def take(
    session: Session,
    project: Project,
    *,
    excluded: Sequence[int] = (),
    with_vectors: bool = False,
    needs_votes: bool = True,
) -> Snapshot:
    """`excluded` are left out beside those whom the project leaves out."""
    if needs_votes:
        require_votes(project)
    excluded = sorted({*excluded, *exclusions.of(session, project)})
    tags, connection = TagSet(project.tags), session.connection()
    rows = connection.execute(resolved.query(project).where(audio_links.TO_LABEL))
    clips = sorted(map(resolved.of, rows), key=lambda clip: clip.name)
    clip_ids = [clip.id for clip in clips]
    people = connection.execute(
        select(Annotator.name, Annotator.id).where(Annotator.project_id == project.id)
    )
    annotator_ids = np.array([number for _, number in sorted(map(tuple, people))], np.int64)

    query = select(Annotation.clip_id, Annotation.annotator_id, Annotation.yes, Annotation.asked)
    ids, answer, timing = read_answers(session, query, clip_ids, tags, *answer_times.columns(project))
    clip, annotator = positions(np.array(clip_ids), ids[:, 0]), positions(annotator_ids, ids[:, 1])
    speaks = (answer == YES if project.choice == "single" else answer != NOT_ASKED).any(axis=1)
    order = np.argsort(clip.astype(np.int64) * len(annotator_ids) + annotator)
    counts, rounds = ~np.isin(ids[:, 1], excluded), exclusions.rounds(session, project)
    for name in {name for _, name in rounds}:
        whose = [who for who, each in rounds if each == name]
        counts &= ~(timing["round"].eq_missing(name).to_numpy() & np.isin(ids[:, 1], whose))
    order = order[(speaks & counts)[order]]
    if needs_votes and (excluded or rounds) and len(order) == 0:
        raise InvalidInput(
            "No votes are left without the excluded annotators. Exclude fewer, or count some again."
        )

    gold = np.full((len(clips), len(tags)), NOT_ASKED, np.int8)
    ids, known, _ = read_answers(session, select(Gold.clip_id, Gold.yes, Gold.asked), clip_ids, tags)
    gold[positions(np.array(clip_ids), ids[:, 0])] = known
    dropped = (gold == NOT_ASKED).all(axis=1) & (np.bincount(clip[speaks], minlength=len(clips)) > 0)
    dropped[clip[order]] = False
    given, tree = (clip[order], annotator[order], answer[order]), parents.tree(project)
    unruled = _without_rulings(session, project, np.array(clip_ids), gold)
    gold = ruled_gold.overruled(session, project, clip_ids, gold)
    for_verdict = sorted(segment_links.for_verdicts(session, project))
    return Snapshot(
        revision=project.revision,
        audio_revision=project.audio_revision,
        single=project.choice == "single",
        tag_slots=project.tags,
        clip_ids=np.array(clip_ids, np.int64),
        annotator_ids=annotator_ids,
        clip=given[0],
        annotator=given[1],
        answer=given[2],
        **as_arrays(timing[order])._asdict(),
        gold=tree.implied(gold),
        unruled_gold=tree.implied(unruled),
        audio=[each.key for each in clips],
        duration=np.array([each.duration for each in clips], np.float64),
        splits=[each.split for each in clips],
        groups=[each.group for each in clips],
        recordings=_recordings(clips),
        vectors=vectors.load(session, project, clip_ids) if with_vectors else None,
        features=project.features if with_vectors else None,
        excluded=excluded,
        excluded_rounds=rounds,
        dropped_clips=int(dropped.sum()),
        timeline=timelines.load(session, project, clips, annotator_ids, given, gold, for_verdict),
        parents=parents.of(project),
        for_verdict=for_verdict,
    )


def _recordings(clips: Sequence[resolved.Resolved]) -> list[int]:
    numbers: dict[str, int] = {}
    return [numbers.setdefault(clip.recording, len(numbers)) for clip in clips]


def _without_rulings(session: Session, project: Project, clip_ids: Ids, gold: VoteArray) -> VoteArray:
    query = select(Ruling.clip_id, Ruling.slot, Ruling.earlier)
    rows = session.execute(query.where(name_lookup.in_project(Ruling.clip_id, project)))
    if not (rulings := [tuple(row) for row in rows if project.tags[row.slot] is not None]):
        return gold
    gold, (ruled, slots, earlier) = gold.copy(), np.array(rulings).T
    gold[positions(clip_ids, ruled), positions(TagSet(project.tags).slots, slots)] = earlier
    return gold


def read_answers(
    session: Session, query: Select[*tuple[Any, ...]], keys: Sequence[int], tags: TagSet, *times: Any
) -> tuple[Ids, VoteArray, pl.DataFrame]:
    """Read rows of (ids..., yes, asked) in parts, because a row costs far more as objects than in arrays.

    The first column of each is among the `keys`.
    """
    width, key = len(query.selected_columns), query.column_descriptions[0]["expr"]
    ids, votes = [np.empty((0, width - 2), np.int64)], [np.empty((0, len(tags)), np.int8)]
    timings = [STORED.to_frame()]
    for rows in select_among(session, query.add_columns(*times), key, sorted(keys)):
        columns = [list(map(itemgetter(index), rows)) for index in range(width + len(times))]
        *id_columns, yes, asked = columns[:width]
        ids.append(np.array(id_columns, np.int64).T)
        votes.append(tags.unpack_votes(yes, asked))
        timings.append(pl.DataFrame(columns[width:], STORED, orient="col"))
    return np.concatenate(ids), np.concatenate(votes), pl.concat(timings)


def positions(ids: Ids, wanted: Ids) -> NDArray[np.int32]:
    order = np.argsort(ids)
    return order[np.searchsorted(ids[order], wanted)].astype(np.int32)
