"""The real commands as separate processes, which a test can kill, freeze and start again."""

from contextlib import ExitStack, contextmanager, suppress

import httpx2
import psutil

from tests import servers
from tests.service import Api

MODES = ["embedded", "redis"]


class Deployment:
    def __init__(self, stack, mode, queues, settings):
        self._stack, self._port, self._queues, self.settings = stack, servers.free_port(), queues, settings
        self.postgres = self.redis = self._worker = None
        if mode == "redis":
            self.postgres = stack.enter_context(servers.running(servers.Postgres))
            self.redis = stack.enter_context(servers.running(servers.Redis))
            settings.update(database_url=self.postgres.new_database(), broker_url=self.redis.url)
            self.start_worker()
        self.start_api()
        self.url = f"http://127.0.0.1:{self._port}"
        # No connection is kept, so that none outlives the process at its other end.
        fresh = httpx2.Limits(max_keepalive_connections=0)
        self.api = Api(stack.enter_context(httpx2.Client(base_url=self.url, timeout=300, limits=fresh)))

    def start_api(self):
        self.server = self._stack.enter_context(
            servers.earwitness("serve", "--port", self._port, **self.settings)
        )

    def start_worker(self):
        self._worker = self._stack.enter_context(
            servers.earwitness("worker", "--queues", self._queues, **self.settings)
        )

    @property
    def supervisor(self):
        return self._worker or self.server

    def worker(self, queue):
        def find():
            with suppress(psutil.Error):
                children = psutil.Process(self.supervisor.pid).children()
                return next((child for child in children if queue in child.cmdline()), None)

        return servers.wait_until(find)

    def job_reaches(self, job, **fields):
        def reached():
            current = self.api.get(f"/v1/jobs/{job['id']}")
            return current if current | fields == current else None

        return servers.wait_until(reached, 120)


@contextmanager
def deployed(mode, queues="votes,predict,train", **settings):
    with ExitStack() as stack:
        yield Deployment(stack, mode, queues, settings)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
