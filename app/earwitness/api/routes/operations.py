from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from earwitness.api.common import BackendDep, Schema, reply

router = APIRouter(tags=["operations"])


class Alive(Schema):
    status: Literal["ok"]


@router.get("/healthz", response_model=Alive)
async def check_health() -> Response:
    """Answers as long as the process serves requests. It needs no key."""
    return reply({"status": "ok"})


@router.get("/readyz", response_model=Alive)
def check_readiness(backend: BackendDep) -> Response:
    """503 unless the database, the object store and any broker answer. It needs no key."""
    backend.check()
    return reply({"status": "ok"})


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(request: Request) -> Response:
    """Requests, jobs and workers, in Prometheus's format."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
