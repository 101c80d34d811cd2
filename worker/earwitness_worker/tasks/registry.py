"""The Celery task, and what it does for each kind of job."""

from pkgutil import resolve_name

from celery import Celery

from earwitness.backend import Backend
from earwitness.queues import TASK, create_celery
from earwitness_worker import device
from earwitness_worker.tasks import attempt
from earwitness_worker.tasks.scheduling import Scheduler

# By name, so that a worker imports torch only when a job needs it.
HANDLERS = {
    "import": "imports:import_file",
    "consensus": "consensus:aggregate",
    "comparison": "consensus:compare",
    "plan": "consensus:plan",
    "experiment": "experiments:hand_out",
    "training": "training:train_model",
    "prediction": "prediction:predict_one",
    "search": "search:find_similar",
    "check": "checks:draw_check",
    "batch": "prediction:predict_many",
}


def create_tasks(backend: Backend, queue: str, worker: str) -> Celery:
    celery, scheduler = create_celery(backend.settings.broker_url), Scheduler(backend, queue)

    def run_jobs() -> None:
        """A broker keeps the order of arrival, so its message only says that there is work."""
        while not backend.stopping.is_set():
            with scheduler.take() as job:
                if job is None:
                    return
                attempt.run(backend, job.id, worker, _handle)
            # Single predictions need little, and the next would have to ask for it again.
            if queue in device.QUEUES and job.kind != "prediction":
                device.release_memory(backend.settings.device)

    celery.task(run_jobs, name=TASK, shared=False, lazy=False)
    return celery


def _handle(current: attempt.Attempt) -> None:
    with device.watched(current):
        resolve_name(f"{__package__}.{HANDLERS[current.job.kind]}")(current)
