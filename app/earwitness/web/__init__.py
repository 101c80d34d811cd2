"""The pages. They read through the services, and their scripts make every change through the API."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from earwitness.web import media
from earwitness.web.page_middleware import PageMiddleware
from earwitness.web.pages import (
    agreement,
    annotators,
    checks,
    clips,
    collect,
    event_review,
    glossary,
    jobs,
    models,
    overview,
    publish,
    reference,
    review,
    settings,
    sign_in,
    similar,
    start,
    tagging,
)


def mount(app: FastAPI) -> None:
    """Call after adding the other middleware, so that its refusals become pages too."""
    for part in (
        start,
        sign_in,
        reference,
        glossary,
        overview,
        clips,
        annotators,
        agreement,
        collect,
        publish,
        review,
        event_review,
        models,
        tagging,
        jobs,
        checks,
        similar,
        settings,
        media,
    ):
        app.include_router(part.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
    app.add_middleware(PageMiddleware)
