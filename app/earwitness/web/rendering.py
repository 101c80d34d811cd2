"""Templates, and what every page is given."""

from functools import partial
from typing import Any, get_args
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from earwitness import backbones, remedies
from earwitness.api.bodies.routing import Route
from earwitness.api.middleware.guard import COOKIE
from earwitness.choices import Mendable
from earwitness.db.tables import Project
from earwitness.names import alphabetical
from earwitness.services.projects.keys import Access
from earwitness.web import charts, job_wording, spectrogram, wording
from earwitness.wording import conflict_wording, model_wording


def address(path: str, **query: object) -> str:
    """Names go in the query, because a browser would rewrite a path that holds `..`."""
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def home_of(project_name: str) -> str:
    return f"/projects/{quote(project_name, safe='')}"


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(wording.FILTERS)
_templates.filters["worded"] = partial(remedies.worded, interface="page")
_templates.filters["alphabetical"] = partial(sorted, key=alphabetical)
_templates.tests["known"] = wording.known
_templates.globals.update(
    remedies=remedies.sentences("page"),
    address=address,
    home_of=home_of,
    backbones=backbones,
    charts=charts,
    mendable=get_args(Mendable),
    conflict_sides=conflict_wording.sides,
    job_details=job_wording.details,
    job_outcome=job_wording.outcome,
    model_words=model_wording,
    words=wording,
    frequency_ticks=spectrogram.ticks,
)


def project_router() -> APIRouter:
    return APIRouter(prefix="/projects/{project}", route_class=Route)


def render(
    request: Request, template: str, project: Project | None = None, status: int = 200, **context: Any
) -> HTMLResponse:
    access = getattr(request.state, "access", Access(read_only=True))  # a refused request has none
    home = home_of(project.name) if project else None
    shared = {"access": access, "project": project, "home": home, "api": f"/v1{home}", "template": template}
    shared["has_key"] = COOKIE in request.cookies
    shared["onnx_backbones"] = request.app.state.backend.settings.onnx_backbones
    text = _templates.get_template(f"{template}.html").render(shared | context)
    return HTMLResponse(text, status, {"Cache-Control": "no-store"})
