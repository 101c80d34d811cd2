"""Job queues, and the Celery settings that the API and the workers share."""

import os
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from celery import Celery


class Places(NamedTuple):
    """How many jobs a queue's process runs at once."""

    usual: int  # any job may take these
    spare: int  # for a job whose project has none of its kind running
    reserved: int  # for a job of a kind that is not running at all: one for each kind but the first


# Each queue has a process of its own, so nothing waits behind training. A training has its device to itself.
PLACES = {
    "votes": Places(2, 3, 4),
    "predict": Places(4, 3, 4),
    "train": Places(1, 0, 0),
}
THREADS = {queue: sum(places) for queue, places in PLACES.items()}
TASK = "earwitness.run_jobs"


def create_celery(broker_url: str | None) -> "Celery":
    from celery import Celery

    # Celery would put these before our own settings, though they are meant for another program.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    celery = Celery("earwitness", broker=broker_url, set_as_current=False, fixups=[])
    celery.conf.update(
        # The job's row is the truth. A late ack would deliver a running job again after an hour.
        task_acks_late=False,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_max_retries=None,
        # Given no option, kombu checks no certificate. Those in the URL replace this, and check by default.
        broker_use_ssl=(broker_url or "").lower().startswith("rediss:") and {"ssl_cert_reqs": "required"},
        broker_transport_options={
            # On a shared Redis, our workers would otherwise take and drop another program's "train" messages.
            "global_keyprefix": "earwitness:",
            "socket_connect_timeout": 2,
            "socket_timeout": 5,
            "max_retries": 0,
        },
    )
    return celery
