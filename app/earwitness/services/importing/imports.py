"""Taking in a file of annotations, gold or clips. `importer.py` stores it."""

import io
from dataclasses import asdict, fields
from urllib.parse import quote

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import replies, segments
from earwitness.backend import Backend
from earwitness.db.tables import Clip, Project
from earwitness.formats.limits import MAX_BYTES, check_limit
from earwitness.formats.options import ImportOptions, ReadOptions
from earwitness.names import file_name
from earwitness.services import files
from earwitness.services.audio.unpacking import Upload
from earwitness.services.jobs import jobs
from earwitness.services.projects import projects
from earwitness.services.projects.tagset import TagSet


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
