"""Storing a file that has been read, whole or not at all."""

from dataclasses import replace

from sqlalchemy.orm import Session

from earwitness.db import hiding
from earwitness.db.engine import note_erasure
from earwitness.db.tables import Document, Import, Job, Project
from earwitness.formats.one_file import Reading
from earwitness.printable import printable
from earwitness.services.audio import audio_links, matches
from earwitness.services.importing import import_history, import_refusals, imported_splits, imported_tree
from earwitness.services.importing.reconciling import Reconciler
from earwitness.services.projects import tags
from earwitness.services.votes import corrections, ingest, redaction, staging
from earwitness.services.votes.merged import CONFLICT_EXAMPLES, Merged
from earwitness.settings import Settings


class Importer:
    """`finish` does all of a small import. A large one first stores most answers hidden: see `staging.py`."""

    _file: Reconciler

    def __init__(self, reading: Reading, file_name: str, job: Job, limits: Settings) -> None:
        self._reading, self._file_name, self._job, self._limits = reading, file_name, job, limits
        self._policy = job.settings["on_conflict"]
        self._parts: staging.Parts | None = None
        self.is_large = len(reading.answers or ()) > staging.SMALLEST_PART

    def begin_in_parts(self, session: Session, project: Project) -> None:
        project.storing = self._open(session, project).id

    def divide(self, session: Session, project: Project) -> staging.Parts:
        """This only reads. What it reads stays true, as changes to names and tags wait for the import."""
        draft = self._fit(session, project)
        assert self._file.reading.answers is not None
        answers = ingest.aligned(self._file.reading.answers, draft, self._limits.max_batch_votes)
        # Clips that are renamed cannot be hidden, and the answers need their new names.
        waits = corrections.Later(session, project, self._job.id).touches(answers.clips) | bool(
            self._file.moves
        )
        self._waited = answers.clips.filter(waits)
        answers = answers.take(~waits.to_numpy()) if waits.any() else answers
        self._parts = staging.Parts(draft, answers, self._policy, self._job.created_at)
        return self._parts

    def finish(self, session: Session, project: Project) -> Document:
        """Return the job's result. A dry run does the same work and takes it back, for exact counts."""
        hiding.hide(session, None)
        if self._parts is None:
            staging.discard_at_once(session, project)  # an import that was taken back a moment ago
            self._fit(session, project)
        file = self._file = replace(self._file, session=session, project=project)
        job = session.get_one(Job, self._job.id)
        if job.settings["dry_run"]:
            with session.begin_nested() as trial:
                result = self._store(session, project)
                trial.rollback()
        else:
            result = self._store(session, project)
        corrections.clear(session, project, job.id)
        if file.deleted:  # the job is kept, and must not bring their names back
            redaction.redact_job(job, file.deleted)
            result = redaction.redacted(result, file.deleted)
            note_erasure(session)
        return result

    def _open(self, session: Session, project: Project) -> Import:
        job = self._job
        entry = Import(project_id=project.id, job_id=job.id, attempt=job.attempt, created_at=job.created_at)
        entry.file, entry.counts, entry.written, entry.slots = "", {}, 0, []
        session.add(entry)
        session.flush()
        return entry

    def _fit(self, session: Session, project: Project) -> Project:
        settings, draft = session.get_one(Job, self._job.id).settings, staging.draft_of(project)
        file = self._file = Reconciler(session, draft, self._reading)
        file.rename_tags()
        self._added = import_refusals.add_tags(
            draft, file.reading, settings["create_tags"], self._limits.max_tags
        )
        self._deleted = file.leave_out_deleted(include=settings.get("include_deleted", False))
        file.rename_members()
        self._joined = file.join_extensions()
        return draft

    def _store(self, session: Session, project: Project) -> Document:
        file, settings, max_votes = self._file, self._job.settings, self._limits.max_batch_votes
        entry = session.get_one(Import, project.storing) if self._parts else self._open(session, project)
        entry.file = redaction.redacted_file(printable(self._file_name), file.deleted)
        entry.slots = list(range(len(project.tags), len(project.tags) + len(self._added)))
        tags.add(project, self._added, self._limits.max_tags)
        shown = Merged()
        if self._parts and (whole := file.reading.answers):
            later = corrections.Later(session, project, self._job.id)
            again = later.touches(whole.clips) | whole.clips.is_in(self._waited.implode())
            shown = self._parts.show(session, project, whole.clips.filter(again).unique())
            file.reading = replace(file.reading, answers=whole.take(again.to_numpy()))
        project.storing = None
        file.change_project()
        superseded = file.yield_to_later(self._job.id, max_votes)
        answers, gold = (
            Merged()
            if part is None
            else ingest.merge(session, project, part, max_votes, self._policy, self._job.created_at, entry.id)
            for part in (file.reading.answers, file.reading.gold)
        )
        answers = Merged.of_all([shown, answers])
        # A split beside the votes may be as old as they are, but a table of clips is sent to change it.
        replacing = ("replace", "fail") if settings["reading"]["kind"] == "clips" else ("replace",)
        result = {
            "dry_run": settings["dry_run"],
            "import": None if settings["dry_run"] else entry.id,
            **self._checked(answers, "votes"),
            "gold": self._checked(gold, "gold labels"),
            "clips": imported_splits.store(
                session, project, file.reading.clips, self._policy in replacing, entry.id
            ),
            "tags_added": self._added,
            "deleted": self._deleted,
            "joined_clips": self._joined,
            "superseded": superseded,
            "report": file.reading.report,
        }
        import_history.record(session, entry, answers, gold)
        result["parents_set"] = imported_tree.store(session, project, file.reading.report, entry)
        audio_links.recheck_folders(session, project)
        return {**result, "matches": matches.describe(session, project)}

    def _checked(self, merged: Merged, what: str) -> Document:
        remarks = self._file.reading.report["remarks"]
        remarks.extend(import_refusals.check_unasked(merged.unasked, "answers" if what == "votes" else what))
        if merged.other_times:
            fate = "They keep theirs. Set `on_conflict` to replace to take the file's."
            remarks.append(
                f"Stored answers with another time, length or round than the file's: "
                f"{merged.other_times:,}. " + ("They get the file's." if self._policy == "replace" else fate)
            )
        if merged.conflicts and self._policy == "fail" and not self._job.settings["dry_run"]:
            raise import_refusals.of_conflicts(merged, what)
        examples = merged.examples[:CONFLICT_EXAMPLES]
        return {**merged.outcome(), "conflicts": merged.conflicts, "conflict_examples": examples}
