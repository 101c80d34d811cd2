"""Jobs on the votes: a consensus, a comparison of methods, and a plan for more answers."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from sqlalchemy.orm import Session

from earwitness.backbones import takes_vectors
from earwitness.db.tables import Project
from earwitness.errors import InvalidInput
from earwitness.services.collecting import hints
from earwitness.services.consensus import consensus as runs
from earwitness.services.consensus import plans, renewal, snapshots
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.projects.tagset import TagSet
from earwitness_worker import consensus
from earwitness_worker.consensus import NO, NOT_ASKED, Consensus, Votes
from earwitness_worker.consensus.memory import Size, require_room
from earwitness_worker.consensus.unfitted import unfitted
from earwitness_worker.tasks import events, gold_check
from earwitness_worker.tasks.attempt import Attempt
from earwitness_worker.tasks.findings import pack_findings


def snapshot_for(
    session: Session,
    project: Project,
    method: str = "hierarchical",
    *,
    excluded: Sequence[int] = (),
    with_vectors: bool = False,
    needs_votes: bool = True,
) -> Snapshot:
    """Take a snapshot, unless the project's counts already show that fitting it cannot succeed."""
    counts = project.clip_count, project.annotator_count, project.annotation_count
    require_room(Size(*counts, len(TagSet(project.tags)), project.choice == "single"), method)
    snapshot = snapshots.take(
        session, project, excluded=excluded, with_vectors=with_vectors, needs_votes=needs_votes
    )
    return events.completed(snapshot, _as_given(snapshot)) if snapshot.timeline else snapshot


def votes_of(snapshot: Snapshot) -> Votes:
    return _as_given(snapshot).under(snapshot.tree)


def _as_given(snapshot: Snapshot) -> Votes:
    shape = len(snapshot.clip_ids), len(snapshot.annotator_ids)
    return Votes(snapshot.clip, snapshot.annotator, snapshot.answer, *shape, snapshot.single, snapshot.time)


def aggregate(attempt: Attempt) -> None:
    settings = attempt.job.settings
    with attempt.read() as (session, project):
        own_vectors = takes_vectors(settings["backbone"])
        snapshot = snapshot_for(
            session, project, settings["method"], excluded=settings["exclude"], with_vectors=own_vectors
        )
        check, earlier = None, runs.report_of(runs.newest(session, project)).get("gold_check")
        scores = hints.for_run(session, project, settings, snapshot.clip_ids.tolist())
    votes = votes_of(snapshot)
    listens = events.needs_clip_audio(snapshot, settings["backbone"])
    fitted = _fit_with_audio(attempt, snapshot) if listens else _fit(attempt, snapshot, votes)
    fitted, timed = events.fit(attempt, snapshot, votes, fitted)
    if runs.is_default(settings) and not timed:  # the check knows only of votes
        progress = partial(attempt.progress, "checking on gold")
        check = gold_check.check(votes, snapshot.unruled_gold, settings["seed"], earlier, progress)
    attempt.progress("storing", 1, 1)
    findings = pack_findings(snapshot, votes, fitted, check, timed, scores)
    with attempt.finish() as (session, project, result):
        result["consensus"] = runs.store(session, project, attempt.job, snapshot, findings)
        if snapshot.dropped_clips:
            result["dropped_clips"] = snapshot.dropped_clips
        if check and check["advice"]:
            result["advice"] = check["advice"]
        renewal.prune(session, project)


def compare(attempt: Attempt) -> None:
    settings = attempt.job.settings
    with attempt.read() as (session, project):
        snapshot = snapshot_for(session, project)
    gold = snapshot.gold if settings["include_rulings"] else snapshot.unruled_gold
    if (gold[np.unique(snapshot.clip)] == NOT_ASKED).all() and (gold != snapshot.gold).any():
        raise InvalidInput(
            "All the gold on clips with votes comes from rulings, and disputed clips are a biased sample. "
            "Add gold for randomly chosen clips, or set `include_rulings`."
        )
    seed, progress = settings["seed"], partial(attempt.progress, "comparing")
    votes = votes_of(snapshot)
    comparison = consensus.compare_methods(votes, gold, seed=seed, progress=progress)
    with attempt.finish() as (session, project, result):
        result.update(comparison)
        if not settings["include_rulings"]:
            runs.note_gold_check(session, project, gold_check.summary(comparison, votes, gold))


def plan(attempt: Attempt) -> None:
    while True:
        with suppress(plans.Overtaken):
            return _plan(attempt)


def _plan(attempt: Attempt) -> None:
    settings, pending = attempt.job.settings, None
    with attempt.read() as (session, project):
        snapshot = snapshot_for(session, project, excluded=settings["exclude"], needs_votes=False)
        votes, last_plan = votes_of(snapshot), plans.last_id(session, project)
        if not settings.get("ignore_pending"):
            clips, who, asked = plans.pending(session, project, snapshot)
            marks = np.where(asked, np.int8(NO), np.int8(NOT_ASKED))
            pending = Votes(clips, who, marks, votes.n_clips, votes.n_annotators)
    available = np.setdiff1d(settings["annotators"] or snapshot.annotator_ids, snapshot.excluded)
    progress = partial(attempt.progress, "fitting")
    planned = consensus.plan_answers(
        votes,
        consensus.fit(votes, gold=snapshot.gold, seed=settings["seed"], progress=progress)
        if len(votes.clip)
        else unfitted(votes, snapshot.gold),
        settings["budget"],
        max_per_annotator=settings["max_per_annotator"],
        available=np.isin(snapshot.annotator_ids, available),
        seed=settings["seed"],
        pending=pending,
        ask_again=True,
    )
    columns = (
        snapshot.clip_ids[planned.clip],
        snapshot.annotator_ids[planned.annotator],
        planned.gain.round(6),
    )
    rows = list(zip(*(column.tolist() for column in columns), snapshot.tags.pack(planned.asked), strict=True))
    with attempt.finish() as (session, project, result):
        if pending and plans.last_id(session, project) > last_plan:
            raise plans.Overtaken
        stored = plans.store(
            session, project, attempt.job, snapshot.revision, rows, len(pending.clip) if pending else 0
        )
        result.update(plan=stored.id, size=stored.size)


def warm_up() -> None:
    """Compile the methods, or load them from the cache, before the first job needs them."""
    clip, annotator = np.divmod(np.arange(6, dtype=np.int32), np.int32(3))
    for single in (False, True):
        votes = Votes(
            clip, annotator, np.eye(2, dtype=np.int8)[[0, 0, 1, 1, 1, 1]], 2, 3, single, np.zeros(6)
        )
        for method in consensus.METHODS:
            fitted = consensus.fit(votes, method)
        consensus.plan_answers(votes, fitted, budget=1, pending=votes)
    events.warm_up()


def _fit(attempt: Attempt, snapshot: Snapshot, votes: Votes) -> Consensus:
    settings = attempt.job.settings
    return consensus.fit(
        votes,
        settings["method"],
        gold=snapshot.gold if settings["use_gold"] else None,
        seed=settings["seed"],
        progress=partial(attempt.progress, "fitting"),
        **settings["options"],
    )


def _fit_with_audio(attempt: Attempt, snapshot: Snapshot) -> Consensus:
    # Imported here to keep torch out of the workers that only see votes.
    from earwitness_worker.tagging.audio_consensus import fit_with_audio
    from earwitness_worker.tasks.library import JobLibrary, campaign_of, runtime_of

    passed_on = ("backbone", "variant", "precision", "method", "use_gold", "seed")
    return fit_with_audio(
        campaign_of(snapshot, votes_of(snapshot)),
        library=JobLibrary(attempt),
        runtime=runtime_of(attempt.backend.settings),
        progress=attempt.progress,
        slowdown=attempt.job.settings.get("slowdown", 1),
        **{name: attempt.job.settings[name] for name in passed_on},
    )
