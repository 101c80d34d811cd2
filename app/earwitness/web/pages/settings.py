"""Renaming, merging and deleting a project and what is in it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import Request, Response
from sqlalchemy.orm import Session

from earwitness.api.common import Caller, Scope
from earwitness.choices import Mendable, Named
from earwitness.db.tables import Annotator, Project
from earwitness.errors import Conflict, Forbidden, InvalidInput
from earwitness.services.audio import clips
from earwitness.services.merging import merges, suggested
from earwitness.services.paging import Page
from earwitness.services.projects import aliases, name_search, parents, projects, tags
from earwitness.services.projects.tagset import TagSet
from earwitness.web.rendering import project_router, render
from earwitness.wording import merge_wording

router = project_router()
SHOWN_NAMES, SHOWN_ALIASES = 20, 50


@router.get("/settings")
def show_settings(
    request: Request, scope: Scope, kind: Named = "tag", search: str = "", alias: str = "", cursor: str = ""
) -> Response:
    """`search` narrows the names of that `kind`, and `alias` the earlier names."""
    with scope.read() as (session, project):
        names, total = name_search.search(session, project, kind, search, SHOWN_NAMES)
        earlier = aliases.listing(session, project, Page(SHOWN_ALIASES, cursor or None), None, alias)
        found: dict[str, Any] = {
            "names": names,
            "total": total,
            "parents": parents.of(project),
            "aliases": earlier,
        }
        return render(request, "settings", project, kind=kind, search=search, alias=alias, **found)


@router.get("/edit")
def show_one(request: Request, scope: Scope, kind: Named, name: str, search: str = "") -> Response:
    """`search` looks for another to merge it into."""
    with scope.read() as (session, project):
        one = _described(session, project, kind, name)
        names, total = name_search.search(session, project, kind, search, SHOWN_NAMES + 1)
        others = [each for each in names if each != one["name"]]
        found: dict[str, Any] = {"names": others[:SHOWN_NAMES], "total": total - len(names) + len(others)}
        return render(request, "settings_one", project, kind=kind, one=one, search=search, **found)


def _described(session: Session, project: Project, kind: Named, name: str) -> dict[str, Any]:
    if kind == "clip":
        return {**clips.describe(session, project, name)}
    if kind == "annotator":
        who = projects.named(session, project, Annotator, name)
        return {"name": who.name, "annotations": who.annotation_count}
    names, column = TagSet(project.tags).names, tags.find(session, project, name)
    below = {column, *parents.tree(project).descendants(column)}
    possible = [each for place, each in enumerate(names) if place not in below]
    return {**tags.listed(project)[column], "possible_parents": possible}


@router.get("/merge")
def show_merge(
    request: Request,
    scope: Scope,
    access: Caller,
    kind: Named,
    name: str,
    into: str,
    discard_audio: bool = False,
) -> Response:
    body = {"kind": kind, "name": name, "into": into, "discard_audio": discard_audio}
    trial = partial(merges.merge, kind=kind, name=name, into=into, discard_audio=discard_audio)
    return _preview(request, scope, access, "settings_merge", trial, body)


@router.get("/matches")
def show_matches(request: Request, scope: Scope, access: Caller, cause: Mendable | None = None) -> Response:
    trial = partial(suggested.accept, cause=cause)
    return _preview(request, scope, access, "settings_matches", trial, {"cause": cause})


def _preview(
    request: Request,
    scope: Scope,
    access: Caller,
    template: str,
    trial: Callable[..., Any],
    body: dict[str, Any],
) -> Response:
    """A dry run holds up writers for as long as the change would, so it takes a key that may write."""
    if access.read_only:
        raise Forbidden("This key may only read. Sign in with one that may write.")
    result, refusal = None, None
    with scope.write() as (session, project):
        try:
            result, _ = trial(session, project, dry_run=True)
        except (Conflict, InvalidInput) as error:
            refusal = error.explained
        return render(
            request, template, project, body=body, result=result, refusal=refusal, wording=merge_wording
        )
