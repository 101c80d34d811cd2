"""The application factory."""

from importlib.metadata import version
from typing import Literal

from fastapi import FastAPI, Response

from earwitness.api import (
    annotations,
    annotators,
    clips,
    consensus,
    embeddings,
    experiments,
    jobs,
    labels,
    models,
    plans,
    predictions,
    problems,
    projects,
    tags,
)
from earwitness.api.common import Schema, reply
from earwitness.api.guard import Guard
from earwitness.backend import Backend

RESOURCES = (
    *(projects, tags, clips, embeddings, annotations),
    *(consensus, labels, annotators, plans),
    *(models, experiments, predictions, jobs),
)
DESCRIPTION = """\
Labels, annotator reliability and audio taggers from many unreliable annotators.

Create a project, send it annotations and audio, run a consensus, train a model, and tag new audio.
Long work answers 202 with a job; `GET /v1/jobs/{id}?wait=60` blocks until it ends.
Lists are paged with `limit` and `cursor`. Errors are RFC 9457 problem documents.
"""


class Alive(Schema):
    status: Literal["ok"]


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="Earwitness",
        version=version("earwitness"),
        description=DESCRIPTION,
        responses=problems.DOCUMENTED,
        form_limits={"max_files": backend.settings.max_files},
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,  # FastAPI's own reference pages load their scripts from a CDN
        redoc_url=None,
    )
    app.state.backend = backend
    app.add_middleware(Guard, settings=backend.settings)
    problems.install(app)
    for resource in RESOURCES:
        app.include_router(resource.router)

    @app.get("/healthz", response_model=Alive, tags=["service"])
    async def check_health() -> Response:
        """Answers as long as the process serves requests."""
        return reply({"status": "ok"})

    return app
