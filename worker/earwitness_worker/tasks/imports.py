"""The job that imports a file."""

from urllib.parse import unquote

from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from earwitness.services.audio import audio_links
from earwitness.services.jobs import jobs
from earwitness.services.projects import aliases
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import imports
from earwitness_worker.tasks.attempt import Attempt


def import_file(attempt: Attempt) -> None:
    backend, settings = attempt.backend, attempt.job.settings
    attempt.progress("reading", 0, 2)
    with attempt.read() as (session, project):
        attached = jobs.attached(session, attempt.job.id, "input")
        beside = jobs.attached(session, attempt.job.id, "listened")
        has_segments = imports.has_segments(session, project)
        tags = [*TagSet(project.tags).names, *aliases.of_tags(session, project)]

    def recordings() -> dict[str, bool]:
        with attempt.read() as (session, project):
            return audio_links.recordings(session, project)

    for name, key in attached:  # there is none once the job has been cancelled
        options = ReadOptions(**settings["reading"])
        listened = backend.storage.read(beside[0][1]) if beside else None
        reading = read(
            backend.storage.read(key),
            options,
            tags,
            project.choice == "single",
            unquote(name),
            listened=listened,
            has_segments=has_segments,
            recordings=recordings,
        )
        attempt.progress("checking" if settings["dry_run"] else "storing", 1, 2)
        with attempt.write():
            pass  # publishes the stage, which no heartbeat can do during the one long transaction
        with attempt.finish() as (session, project, result):
            result.update(imports.store(session, project, reading, attempt.job, backend.settings))
