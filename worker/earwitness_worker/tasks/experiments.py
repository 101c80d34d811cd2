"""The job that turns an experiment into training jobs."""

import io

from earwitness.backbones import takes_vectors
from earwitness.services import files
from earwitness.services.models import experiments
from earwitness_worker.tasks.attempt import Attempt
from earwitness_worker.tasks.consensus import snapshot_for


def hand_out(attempt: Attempt) -> None:
    settings = attempt.job.settings
    with attempt.read() as (session, project):
        own_vectors = any(map(takes_vectors, settings["backbones"]))
        snapshot = snapshot_for(session, project, excluded=settings["exclude"], with_vectors=own_vectors)
    with files.staging(attempt.backend) as staged:
        key = staged.put(io.BytesIO(snapshot.to_bytes()))
        with attempt.write() as (session, project, job):
            experiments.hand_out(session, project, job, key)
