"""Importing a file of annotations, gold or clips."""

import io
from collections.abc import Mapping
from dataclasses import asdict, fields
from urllib.parse import quote

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import replies, segments
from earwitness.answers import YES, Answers
from earwitness.backend import Backend
from earwitness.db.bulk import chunks
from earwitness.db.engine import note_erasure
from earwitness.db.tables import Clip, Document, Job, Project
from earwitness.errors import Conflict, InvalidInput
from earwitness.formats.cells.headers import listing
from earwitness.formats.limits import MAX_BYTES, check_limit
from earwitness.formats.options import ImportOptions, ReadOptions
from earwitness.formats.reading import Reading
from earwitness.names import file_name, unknown_tag
from earwitness.services import files
from earwitness.services.audio import audio_links, clips, matches
from earwitness.services.audio.unpacking import Upload
from earwitness.services.jobs import jobs
from earwitness.services.projects import projects, tags
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import corrections, ingest, redaction
from earwitness.services.votes.reconciling import Reconciler
from earwitness.settings import Settings


def start(
    backend: Backend,
    project_name: str,
    upload: Upload,
    options: ImportOptions,
    listened: Upload | None = None,
) -> replies.Job:
    settings = asdict(options)
    settings["reading"] = {each.name: settings.pop(each.name) for each in fields(ReadOptions)}
    with backend.read() as session:
        has_tags = len(TagSet(projects.get(session, project_name).tags)) > 0
    if settings["create_tags"] is None:
        settings["create_tags"] = not has_tags
    with files.staging(backend) as staged:
        keys = {}
        for role, table in (("input", upload), ("listened", listened)):
            if table is not None:
                with table.open() as file:
                    check_limit(file.seek(0, io.SEEK_END), MAX_BYTES, "bytes")
                    keys[role] = quote(file_name(table.name)[-255:], errors="replace"), staged.put(file)
        with backend.write(project_name) as session:
            project = projects.get(session, project_name, lock=True)
            limit = backend.settings.max_queued_jobs
            job = jobs.submit(session, project, "import", "votes", settings, max_queued=limit)
            for role, named_key in keys.items():
                jobs.attach(session, job.id, role, [named_key])
            staged.let_go(session)
            return jobs.describe(job, project.name)


def has_segments(session: Session, project: Project) -> bool:
    named = select(Clip.id).where(Clip.project_id == project.id, Clip.name.contains(segments.MARK))
    return bool(session.scalar(select(named.exists())))


def store(session: Session, project: Project, reading: Reading, job: Job, limits: Settings) -> Document:
    """Return the job's result. A dry run does the same work and takes it back, so its counts are exact."""
    file, job = Reconciler(session, project, reading), session.get_one(Job, job.id)
    if job.settings["dry_run"]:
        with session.begin_nested() as trial:
            result = _store(file, job, limits)
            trial.rollback()
    else:
        result = _store(file, job, limits)
    corrections.clear(session, project, job.id)
    if file.deleted:  # the job is kept, and must not bring their names back
        redaction.redact_job(job, file.deleted)
        result = redaction.redacted(result, file.deleted)
        note_erasure(session)
    return result


def _store(file: Reconciler, job: Job, limits: Settings) -> Document:
    session, project, settings = file.session, file.project, job.settings
    remarks = file.reading.report["remarks"]

    def merge(answers: Answers | None, what: str) -> Document:
        outcome, conflicts = replies.Stored(created=0, updated=0, unchanged=0), ingest.Conflicts(0, [])
        if answers is not None:
            policy = settings["on_conflict"]
            merged = ingest.merge(session, project, answers, limits.max_batch_votes, policy, job.created_at)
            outcome, conflicts = merged.outcome(), merged.conflicts
            remarks.extend(_check_unasked(merged.unasked, "answers" if what == "votes" else what))
            if merged.other_times:
                fate = "They keep theirs. Set `on_conflict` to replace to take the file's."
                remarks.append(
                    f"Stored answers with another time, length or round than the file's: "
                    f"{merged.other_times:,}. " + ("They get the file's." if policy == "replace" else fate)
                )
        if conflicts.count and settings["on_conflict"] == "fail" and not settings["dry_run"]:
            raise _refusal(conflicts, what)
        return {**outcome, "conflicts": conflicts.count, "conflict_examples": conflicts.examples}

    file.rename_tags()
    added = _add_tags(project, file.reading, settings["create_tags"], limits.max_tags)
    deleted = file.leave_out_deleted(include=settings.get("include_deleted", False))
    file.rename_members()
    joined = file.join_extensions()
    superseded = file.yield_to_later(job.id, limits.max_batch_votes)
    reading = file.reading
    # A split beside the votes may be as old as they are, but a table of clips is sent to change it.
    replacing = ("replace", "fail") if settings["reading"]["kind"] == "clips" else ("replace",)
    result = {
        "dry_run": settings["dry_run"],
        **merge(reading.answers, "votes"),
        "gold": merge(reading.gold, "gold labels"),
        "clips": _describe_clips(session, project, reading.clips, settings["on_conflict"] in replacing),
        "tags_added": added,
        "deleted": deleted,
        "joined_clips": joined,
        "superseded": superseded,
        "report": reading.report,
    }
    audio_links.recheck_folders(session, project)
    return {**result, "matches": matches.describe(session, project)}


def _add_tags(project: Project, reading: Reading, allowed: bool, max_tags: int) -> list[str]:
    known = TagSet(project.tags)
    new = [name for name in reading.report["tags"] if known.find(name) is None]
    if new and not allowed:
        others = f" It is one of {len(new)} that the project lacks." if len(new) > 1 else ""
        raise InvalidInput(
            f"{_place_of(new[0], reading)}{unknown_tag(new[0], known.names)}{others} Nothing was stored. "
            "Correct the file, or set `create_tags` to add its tags to the project."
        )
    tags.add(project, new, max_tags)
    return new


def _place_of(tag: str, reading: Reading) -> str:
    """Name the first row that ticks a tag, unless the tag is a column's header."""
    answers = reading.answers or reading.gold
    if answers and answers.events is not None and "row" in answers.events:
        for mark in answers.events.filter(tag=tag).head(1).rows(named=True):
            return f"Row {mark['row']}" + (f" of {mark['file']!r}: " if mark.get("file") else ": ")
    if answers is None or answers.rows is None or reading.report["layout"] in ("wide", "sonyc"):
        return ""
    rows = answers.rows[answers.votes[:, answers.tags.index(tag)] == YES]
    return f"Row {rows.min()}: " if len(rows) else ""


def _check_unasked(unasked: Mapping[str, tuple[int, int]], what: str) -> list[str]:
    """An old answer sent again is no vote on a later tag. But to keep only the yeses would be wrong."""
    for tag, (ticked, silent) in unasked.items():
        if ticked:
            raise InvalidInput(
                f"The file ticks {tag!r} in {ticked:,} stored {what} that were not asked about it, and "
                f"does not say whether {silent:,} others were listened to again. Nothing was stored. Set "
                "`asked` to all to count those as no. First remove any rows that were not listened to again."
            )
    if not unasked:
        return []
    most = max(silent for _, silent in unasked.values())
    return [
        f"Up to {most:,} stored {what} were never asked about {listing(list(unasked))}, and stay so. "
        "Set `asked` to all if a missing tick is a no there too."
    ]


def _refusal(conflicts: ingest.Conflicts, what: str) -> Conflict:
    first = conflicts.examples[0]
    whose = "" if first["annotator"] is None else f" by {first['annotator']!r}"
    vote = "marks of" if first.get("marks") else "yes to" if first["stored"] else "no to"
    return Conflict(
        f"The file would change {conflicts.count} stored {what}, such as the "
        f"{vote} {first['tag']!r} on {first['clip']!r}{whose}. Nothing was "
        "stored. Set `on_conflict` to 'replace' to take the file's, or to 'keep' to leave the stored ones."
    )


def _describe_clips(
    session: Session, project: Project, table: pl.DataFrame | None, replace: bool
) -> Document:
    if table is None:
        return {"described": 0, "updated": 0, "kept": 0}
    query, changes, kept = audio_links.resolved_clips(project), [], 0
    for chunk in chunks(table.iter_rows(named=True)):
        named = query.where(Clip.name.in_([row["name"] for row in chunk]))
        stored = {clip["name"]: clip for clip in session.connection().execute(named).mappings()}
        for row in chunk:
            old = stored.get(row["name"])
            new = {key: row[key] for key in ("split", "group") if row[key] not in (None, old and old[key])}
            allowed = {key: value for key, value in new.items() if replace or not (old and old[key])}
            kept += allowed != new
            if allowed or old is None:
                changes.append({"name": row["name"], **allowed})
    return {"described": len(table), "updated": clips.set_fields(session, project, changes), "kept": kept}
