"""A log line and metrics for every request."""

import logging
import re
import time
import uuid
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earwitness import logs
from earwitness.backend import Backend
from earwitness.db.tables import Job
from earwitness.queues import THREADS
from earwitness.services.jobs import jobs, presence

logger = logging.getLogger(__name__)
_METHODS = ("GET", "HEAD", "POST", "PATCH", "DELETE")
_NAME = re.compile(r"{\w+:path}|{ticket}")
_PROJECT = re.compile(r"(/v1)?/projects/[^/]+")


class Metrics(Collector):
    """Requests are this process's. Jobs and workers are read from the database, and are everyone's."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.registry = backend, CollectorRegistry()
        labels, own = ["method", "route"], self.registry
        self.requests = Counter(
            "earwitness_requests", "Requests answered.", [*labels, "status"], registry=own
        )
        self.seconds = Histogram("earwitness_request_seconds", "Time to answer.", labels, registry=own)
        ProcessCollector(registry=own)
        own.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        query = select(Job.queue, Job.status, func.count(), func.min(Job.queued_at)).group_by(
            Job.status, Job.queue
        )
        with self._backend.read() as session:
            rows, present = session.execute(query).all(), presence.count(session)
        counts = GaugeMetricFamily("earwitness_jobs", "Stored jobs.", labels=["queue", "status"])
        waits = GaugeMetricFamily(
            "earwitness_queue_wait_seconds", "The oldest queued job's wait.", labels=["queue"]
        )
        workers = GaugeMetricFamily("earwitness_workers", "Live worker processes.", labels=["queue"])
        for queue, status, count, _ in rows:
            counts.add_metric([queue, status], count)
        waited = {queue: time.time() - since for queue, status, _, since in rows if status == jobs.QUEUED}
        for queue in THREADS:
            waits.add_metric([queue], waited.get(queue, 0))
            workers.add_metric([queue], present[queue])
        yield from (counts, waits, workers)


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id, started, status = uuid.uuid4().hex[:16], time.perf_counter(), 500
        logs.context.set({"request": request_id})

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", []), (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            seconds, route = time.perf_counter() - started, getattr(scope.get("route"), "name", "none")
            method = scope["method"] if scope["method"] in _METHODS else "other"
            self._metrics.requests.labels(method, route, status).inc()
            self._metrics.seconds.labels(method, route).observe(seconds)
            # Neither headers nor the query are logged, so a key never is.
            fields = {
                "method": method,
                "path": _without_names(scope),
                "status": status,
                "ms": round(1000 * seconds, 1),
            }
            logger.info("Request answered.", extra={"fields": fields})


def _without_names(scope: Scope) -> str:
    """A log outlives the deletion of an annotator, so of what the caller typed it keeps project and ids."""
    if isinstance(route := scope.get("route"), Route):
        return _NAME.sub("*", route.path).format_map(scope["path_params"])
    project = _PROJECT.match(scope["path"])
    return f"{project[0] if project else ''}/*"
