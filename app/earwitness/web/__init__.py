"""The pages. They read through the services, and their scripts make every change through the API."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from earwitness.web import annotators, media, models, overview, reference, review, signing, start, tagging
from earwitness.web.shield import Shield


def mount(app: FastAPI) -> None:
    """Call after adding the other middleware, so that its refusals become pages too."""
    for part in (start, signing, reference, overview, annotators, review, models, tagging, media):
        app.include_router(part.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__name__, "static")]))
    app.add_middleware(Shield)
