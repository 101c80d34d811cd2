"""The job that imports a file."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

from earwitness.formats.options import ReadOptions
from earwitness.formats.reading import read
from earwitness.services.audio import audio_links
from earwitness.services.importing import imports
from earwitness.services.importing.importer import Importer
from earwitness.services.jobs import jobs
from earwitness.services.projects import aliases
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import staging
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
            adds_tags=settings["create_tags"],
            recordings=recordings,
        )
        _store(attempt, Importer(reading, unquote(name), attempt.job, backend.settings))


def _store(attempt: Attempt, importer: Importer) -> None:
    stage = "checking" if attempt.job.settings["dry_run"] else "storing"
    attempt.progress(stage, 1, 2)
    while True:
        with attempt.write() as (session, project, _):
            if project.storing is None:
                if importer.is_large:
                    importer.begin_in_parts(session, project)
                break
        staging.discard_abandoned(attempt.backend)
    if importer.is_large:
        with attempt.read() as (session, project):
            parts = importer.divide(session, project)
        with ThreadPoolExecutor(1) as beside:
            while part := parts.take():
                with attempt.write(loading=True) as (session, project, _):
                    parts.store(session, project, part)
                beside.submit(attempt.backend.database.checkpoint)
                attempt.progress(stage, parts.done, len(parts.answers))
                attempt.backend.database.give_way()
    with attempt.finish() as (session, project, result):
        result.update(importer.finish(session, project))
