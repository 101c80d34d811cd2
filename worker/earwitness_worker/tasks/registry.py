"""The Celery tasks: one per kind of job."""

from functools import partial
from pkgutil import resolve_name

from celery import Celery

from earwitness.backend import Backend
from earwitness.queues import THREADS, create_celery, task_name
from earwitness.services import leases
from earwitness_worker.tasks import attempt
from earwitness_worker.tasks.turns import Turns

# By name, so that a worker imports torch only when a job needs it.
HANDLERS = {
    "import": "imports:import_file",
    "consensus": "consensus:aggregate",
    "comparison": "consensus:compare",
    "plan": "consensus:plan",
    "experiment": "experiments:hand_out",
    "training": "training:train_model",
    "prediction": "prediction:predict_one",
    "batch": "prediction:predict_many",
}


def create_tasks(backend: Backend, queue: str, worker: str) -> Celery:
    celery, turns = create_celery(backend.settings.broker_url), Turns(THREADS[queue])
    for kind, handler in HANDLERS.items():

        def task(job_id: int, handler: str = handler) -> None:
            with turns.take(alone=leases.is_on_last_attempt(backend, job_id)):
                attempt.run(backend, job_id, worker, partial(_handle, handler))

        celery.task(task, name=task_name(kind), shared=False, lazy=False)
    return celery


def _handle(handler: str, current: attempt.Attempt) -> None:
    resolve_name(f"{__package__}.{handler}")(current)
