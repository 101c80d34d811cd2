from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from earwitness import replies
from earwitness.api.common import BackendDep
from earwitness.api.router import Router
from earwitness.services.jobs import presence

router = Router(tags=["operations"])


@router.get("/healthz")
async def check_health() -> replies.Alive:
    """Answers as long as the process serves requests. It needs no key."""
    return {"status": "ok"}


@router.get("/readyz")
def check_readiness(backend: BackendDep) -> replies.Alive:
    """503 unless the database, the object store and any broker answer. It needs no key."""
    backend.check()
    return {"status": "ok"}


@router.get("/v1/workers")
def list_workers(backend: BackendDep) -> replies.Listing[replies.Worker]:
    """Every live worker process, with the device that it computes on."""
    with backend.read() as session:
        return {"items": presence.workers(session), "next": None}


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(request: Request) -> Response:
    """Requests, jobs and workers, in Prometheus's format."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
