from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from earwitness import replies
from earwitness.api.common import BackendDep
from earwitness.api.router import Router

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


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(request: Request) -> Response:
    """Requests, jobs and workers, in Prometheus's format."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
