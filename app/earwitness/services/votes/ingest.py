"""The one way in for answers and gold, from a request or from a file."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import delete, literal, select, tuple_
from sqlalchemy.orm import Session

from earwitness import replies, timing
from earwitness.answers import NO, NOT_ASKED, UNTICKED, YES, Answers, VoteArray
from earwitness.choices import OnConflict
from earwitness.db.bulk import chunks, copy_rows, select_among, update_rows
from earwitness.db.tables import Annotation, Annotator, Clip, Gold, Project, ReplacedRuling, Ruling
from earwitness.errors import Conflict, InvalidInput, TooLarge
from earwitness.names import clean_name
from earwitness.remedies import Remedy
from earwitness.services.audio import audio_links, short_names
from earwitness.services.projects import aliases, name_lookup
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import answer_times, conflict_examples, corrections, replaced, timed_answers
from earwitness.services.votes.merged import CREATED, FATES, UNCHANGED, UPDATED, Merged
from earwitness.services.votes.overlay import Ids, Overlay, StoredVotes
from earwitness.services.votes.vote_rows import VoteRows

FEW_ANSWERS = 10  # so few, sent again beside a correction, are taken to be old


def from_records(
    records: Sequence[Mapping[str, Any]], tags: TagSet, max_votes: int, *, gold: bool
) -> Answers:
    """Read `{clip, annotator, tags, asked?}` records, with any times and rounds."""
    _check_size(len(records), tags, max_votes)
    votes = np.full((len(records), len(tags)), UNTICKED, np.int8)
    clips, annotators = [], []
    known: dict[tuple[str, ...], list[int]] = {}

    def columns(names: Sequence[str]) -> list[int]:
        if (key := tuple(names)) not in known:
            known[key] = [tags.column(name) for name in names]
        return known[key]

    for row, record in enumerate(records):
        try:
            clips.append(clean_name(record["clip"], "clip"))
            if not gold:
                annotators.append(clean_name(record["annotator"], "annotator"))
            ticked = columns(timed_answers.ticked_in(record, tags))
            if record.get("asked") is not None:
                asked = columns(record["asked"])
                if unasked := set(ticked).difference(asked):
                    given = "tags" if "tags" in record else "events"
                    raise InvalidInput(
                        f"{tags.names[min(unasked)]!r} is in `{given}`. Add it to `asked` too."
                    )
                votes[row] = NOT_ASKED
                votes[row, asked] = NO
            for column in ticked:
                votes[row, column] = YES
        except InvalidInput as error:
            raise InvalidInput(f"Item {row}: {error} Nothing was stored.") from None
    who = None if gold else pl.Series(annotators, dtype=pl.String)
    times, events = timing.of_records(records), None
    if any(record.get("events") is not None for record in records):
        events = timed_answers.of_records(records, tags, "Item {}".format)
    return Answers(pl.Series(clips, dtype=pl.String), who, tags.names, votes, timing=times, events=events)


def store(session: Session, project: Project, answers: Answers, max_votes: int) -> replies.Stored:
    return merge_request(session, project, answers, max_votes).outcome()


def merge_request(session: Session, project: Project, answers: Answers, max_votes: int) -> Merged:
    """Store what `from_records` read. It may use aliases, and it outranks the imports that are waiting."""
    if current := short_names.changes(session, project, answers.clips.unique().to_list()):
        answers = replace(answers, clips=answers.clips.replace(current))
    if answers.annotators is not None:
        answers = replace(
            answers, annotators=aliases.applied(session, project, "annotator", answers.annotators)
        )
    merged = merge(session, project, answers, max_votes)
    for tag, (ticked, silent) in merged.unasked.items():
        if ticked and silent > FEW_ANSWERS:
            raise InvalidInput(
                f"The batch ticks {tag!r} in {ticked:,} stored answers that were not asked about it, and "
                f"does not say whether {silent:,} others were listened to again. Only its yeses would count. "
                "Give each item its `asked`. Nothing was stored."
            )
    corrections.note_answers(session, project, answers)
    return merged


def merge(
    session: Session,
    project: Project,
    answers: Answers,
    max_votes: int,
    on_conflict: OnConflict = "replace",
    sent_at: float | None = None,
    import_id: int | None = None,
) -> Merged:
    """Lay answers, or gold, over what is stored. The caller has the project's lock, and resolves aliases.

    With keep, a stored vote stands against one that contradicts it. Only replace changes a stored time
    or round. To fail is left to the caller. What an import replaces is kept.
    """
    tags, single = TagSet(project.tags), project.choice == "single"
    table, keep = Gold if answers.annotators is None else Annotation, on_conflict == "keep"
    if len(answers) == 0:
        return Merged()
    if len(tags) == 0:
        raise Conflict("The project has no tags yet.", Remedy.ADD_TAGS.on(project.name))
    answers = aligned(answers, project, max_votes)
    if single:
        _require_one_choice(answers, answers.votes)

    clips = name_lookup.ensure(session, project, Clip, answers.clips.unique().sort().to_list(), import_id)
    clip_ids, clip = _numbered(answers.clips, clips)
    annotator_ids, annotator = np.zeros(1, np.int64), np.zeros(len(answers), np.int64)
    if answers.annotators is not None:
        names = answers.annotators.unique().to_list()
        people = name_lookup.ensure(session, project, Annotator, names, import_id)
        annotator_ids, annotator = _numbered(answers.annotators, people)
    is_hidden = import_id is not None and import_id == project.storing  # and is counted when it is shown
    if project.storing and not is_hidden:
        replaced.restore(session, table, project.storing, clip_ids.tolist())
    sent = clip * len(annotator_ids) + annotator
    old = _stored(session, table, tags, clip_ids, annotator_ids, sent)
    new = Overlay(old, answers, sent, tags, single=single, keep=keep)

    clip, annotator = np.divmod(new.keys, len(annotator_ids))
    ids = pl.DataFrame({"clip_id": clip_ids[clip], "annotator_id": annotator_ids[annotator]})
    if table is Gold and not keep:
        _forget_rulings(session, clip_ids[old.keys], tags, new.overturned, single, import_id)
    rows = VoteRows(
        session, table, tags, ids.drop("annotator_id") if table is Gold else ids, new.votes, new.marks
    )
    times = [] if answers.timing is None else [c for c in timing.latest(sent, answers.timing) if c.count()]
    other_times = _write(project, rows, new, times, on_conflict, sent_at or time.time(), import_id)
    if (created := new.fates == CREATED).any() and not is_hidden:
        if table is Annotation:
            gained = np.bincount(annotator[created], minlength=len(annotator_ids))
            changes = dict(zip(annotator_ids.tolist(), gained.tolist(), strict=True))
            name_lookup.count_answers(session, project, changes)
        audio_links.relink(session, project, clips)
    if answers.events is not None and not is_hidden:
        timed_answers.check(session, project, answers.clips, answers.events, answers.place_of)
    if (new.fates != UNCHANGED).any():
        project.revision += 1
    each = pl.DataFrame([*ids, pl.Series("fate", new.fates), pl.Series("conflicts", new.conflicts)], FATES)
    examples = conflict_examples.of(session, tags, old, new, answers, ids, single)
    return Merged(each, new.places, examples, new.unasked, other_times)


def _write(
    project: Project,
    rows: VoteRows,
    new: Overlay,
    times: list[pl.Series],
    on_conflict: OnConflict,
    sent_at: float,
    import_id: int | None,
) -> int:
    """An answer whose times change becomes `UPDATED` too. Returns how many had other times than the given."""
    session, table, keep = rows.session, rows.table, on_conflict == "keep"
    contradicts, updated = new.conflicts > 0, np.flatnonzero(new.fates == UPDATED)
    retimed, other_times = None, 0
    if times and len(repeated := new.existing[~(contradicts[new.existing] & keep)]):
        timed = rows.ids.hstack(times)[repeated]
        changed, retimed, other_times = answer_times.revised(session, timed, on_conflict == "replace")
        new.fates[repeated[changed]] = UPDATED
    changing = rows.ids.filter(new.fates == UPDATED)
    if table is Annotation:
        answer_times.keep_order(session, project, changing["clip_id"].unique().sort().to_list())
    revised: dict[str, float] = {"revision": project.revision + 1}
    if import_id is None:  # an import that is taken back must leave alone what a request has sent since
        replaced.disown(session, table, rows.ids[new.existing])
    else:
        replaced.keep(session, table, import_id, changing)
        revised["import_id"] = import_id
    has_no_sending = table is Gold or any(cells.name == "sent_at" for cells in times)
    resent = revised if has_no_sending else revised | {"sent_at": sent_at}
    if len(created := np.flatnonzero(new.fates == CREATED)):
        rows.insert(created, times, resent)
    # Only an answer that takes back a vote is sent anew. One that gains votes keeps its place.
    is_anew = contradicts[updated] & (not keep)
    rows.update(updated[is_anew], resent)
    rows.update(updated[~is_anew], revised)
    if retimed is not None:
        retimed = retimed.with_columns(import_id=pl.lit(import_id, pl.Int64))
        update_rows(session, Annotation, retimed.columns, retimed.iter_rows())
    return other_times


def _forget_rulings(
    session: Session,
    clip_ids: Ids,
    tags: TagSet,
    overturned: NDArray[np.bool_],
    single: bool,
    import_id: int | None,
) -> None:
    """Undoing a ruling must not overwrite the gold that has replaced it."""
    row, column = np.nonzero(overturned.any(axis=1, keepdims=True) & (overturned | single))
    for pairs in chunks(zip(clip_ids[row].tolist(), tags.slots[column].tolist(), strict=True), 1_000):
        if import_id is not None:
            copy_rows(session, Ruling, ReplacedRuling, ("clip_id", "slot"), pairs, {"replaced_by": import_id})
        session.execute(delete(Ruling).where(tuple_(Ruling.clip_id, Ruling.slot).in_(pairs)))


def _check_size(answers: int, tags: TagSet, max_votes: int) -> None:
    if answers * len(tags) > max_votes:
        raise TooLarge(
            f"{answers:,} answers on {len(tags):,} tags are more than {max_votes:,} votes at once "
            "(EARWITNESS_MAX_BATCH_VOTES). Send them in parts."
        )


def aligned(answers: Answers, project: Project, max_votes: int) -> Answers:
    """Give the answers a column for each of the project's tags."""
    tags = TagSet(project.tags)
    _check_size(len(answers), tags, max_votes)
    if answers.tags == tags.names:
        return answers
    votes = np.full((len(answers), len(tags)), answers.other_tags, np.int8)
    votes[:, [tags.column(name) for name in answers.tags]] = answers.votes
    return replace(answers, tags=tags.names, votes=votes)


def _require_one_choice(answers: Answers, votes: VoteArray) -> None:
    ticks = (votes == YES).sum(axis=1)
    for wrong in np.flatnonzero(ticks != 1)[:1]:
        raise InvalidInput(
            f"{answers.place_of(wrong)}: the answer on {answers.clips[int(wrong)]!r} has {ticks[wrong]} "
            "tags, but a single-choice project takes exactly one. Nothing was stored."
            + ("" if answers.events is None else " For events of several tags, or none, use multiple choice.")
        )


def _numbered(names: pl.Series, ids: Mapping[str, int]) -> tuple[Ids, Ids]:
    """Return the sorted distinct ids of these names, and each name's position among them."""
    by_id = pl.Series(sorted(ids, key=ids.__getitem__))
    return np.array(sorted(ids.values()), np.int64), positions(names, by_id)


def positions(names: pl.Series, distinct: pl.Series) -> Ids:
    return names.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()


def _stored(
    session: Session,
    table: type[Annotation | Gold],
    tags: TagSet,
    clip_ids: Ids,
    annotator_ids: Ids,
    keys: Ids,
) -> StoredVotes:
    """Return those of the keys that are stored, their votes and their marks."""
    who = Annotation.annotator_id if table is Annotation else literal(0)
    query = select(table.clip_id, who, table.yes, table.asked, table.marks)
    if len(annotator_ids) == 1:
        query = query.where(who == int(annotator_ids[0]))
    found_keys, found = [np.empty(0, np.int64)], [np.empty((0, len(tags)), np.int8)]
    marks: list[bytes | None] = []
    for rows in select_among(session, query, table.clip_id, clip_ids.tolist()):
        clip, annotator, yes, asked = (list(map(itemgetter(index), rows)) for index in range(4))
        people = np.array(annotator)
        position = np.searchsorted(annotator_ids, people).clip(max=len(annotator_ids) - 1)
        named = annotator_ids[position] == people
        found_keys.append((np.searchsorted(clip_ids, clip) * len(annotator_ids) + position)[named])
        found.append(tags.unpack_votes(yes, asked)[named])
        marks += compress(map(itemgetter(4), rows), named.tolist())
    stored_keys, keys = np.concatenate(found_keys), np.sort(keys)
    wanted = keys.take(np.searchsorted(keys, stored_keys), mode="clip") == stored_keys  # faster than np.isin
    return StoredVotes(
        stored_keys[wanted], np.concatenate(found)[wanted], list(compress(marks, wanted.tolist()))
    )
