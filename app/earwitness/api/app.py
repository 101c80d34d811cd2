"""The application factory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import Depends, FastAPI

from earwitness import web
from earwitness.api import problems
from earwitness.api.middleware.addresses import Addresses, refuse_ambiguity
from earwitness.api.middleware.body_limit import BodyLimit
from earwitness.api.middleware.guard import Guard
from earwitness.api.middleware.observing import Metrics, Observer
from earwitness.api.openapi import DocumentedApp
from earwitness.api.routes import (
    agreement,
    aliases,
    annotations,
    annotators,
    archives,
    bundles,
    checks,
    clips,
    consensus,
    embeddings,
    events,
    experiments,
    exports,
    imports,
    invitations,
    jobs,
    labels,
    link,
    merges,
    models,
    operations,
    plans,
    predictions,
    projects,
    report,
    rounds,
    rulings,
    similar,
    steering,
    tags,
)
from earwitness.backend import Backend
from earwitness.services.collecting.pace import Pace
from earwitness.services.votes.write_batching import WriteBatcher
from earwitness.web import media

RESOURCES = (
    *(projects, tags, aliases, merges, clips, embeddings, annotations),
    *(consensus, agreement, labels, events, annotators, rounds, rulings, plans, steering),
    *(invitations, link),
    *(imports, exports, report, bundles, archives),
    *(models, experiments, predictions, checks, similar, jobs, operations),
)
DESCRIPTION = """\
Labels, annotator reliability and audio taggers from many unreliable annotators.

Create a project, send it annotations and audio, run a consensus, train a model, and tag new audio.
Long work answers 202 with a job; `GET /v1/jobs/{id}?wait=60` blocks until it ends.
The name of a tag, clip or annotator may stand in the query, as in `.../clips/?name=site1/a.wav`.
Lists are paged with `limit` and `cursor`. Errors are RFC 9457 problem documents.
Once a key exists, every call but the two health checks needs `Authorization: Bearer KEY`.
The calls under `/v1/link` take an invitation's secret in place of a key.
"""


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    # Writers that wait behind an import each hold a thread, and the default 40 would leave none for reads.
    to_thread.current_default_thread_limiter().total_tokens = 1_000
    with media.forgetting():
        yield


def create_app(backend: Backend) -> FastAPI:
    app = DocumentedApp(
        lifespan=_lifespan,
        title="Earwitness",
        version=version("earwitness"),
        description=DESCRIPTION,
        responses=problems.DOCUMENTED,
        form_limits={"max_files": backend.settings.max_files},
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,  # FastAPI's own reference pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,  # `P/annotators/..` arrives as `P/`, and must not lead to the project
        dependencies=[Depends(refuse_ambiguity)],
    )
    app.state.backend = backend
    app.state.write_batcher = WriteBatcher(backend)
    app.state.listening = Pace(link.SOUND_MINUTES, "minutes of sound")
    app.state.metrics = Metrics(backend)
    app.add_middleware(BodyLimit, settings=backend.settings)
    app.add_middleware(Guard, backend=backend)
    app.add_middleware(Addresses)
    app.add_middleware(Observer, metrics=app.state.metrics)
    problems.install(app)
    for resource in RESOURCES:
        app.include_router(resource.router)
    web.mount(app)

    return app
