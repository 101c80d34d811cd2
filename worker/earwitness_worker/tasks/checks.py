"""The job that draws a sample of detections."""

from functools import partial

from earwitness.services.checks import drawing
from earwitness_worker.tasks.attempt import Attempt


def draw_check(attempt: Attempt) -> None:
    settings = attempt.job.settings
    with attempt.read() as (session, project):
        drawn = drawing.draw(session, project, settings, partial(attempt.progress, "reading detections"))
    with attempt.finish() as (session, project, result):
        result["check"] = drawing.store(session, project, settings["checked"], drawn)
