"""Whom to trust: everyone in a table or a heat map, and each on a page of their own."""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response

from earwitness.api.common import Scope
from earwitness.names import alphabetical
from earwitness.rates import RATES
from earwitness.services.consensus import annotator_table, annotators, consensus, exclusions
from earwitness.services.projects import activity
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import rounds
from earwitness.web import charts
from earwitness.web.pages.overview import state
from earwitness.web.rendering import project_router, render

router = project_router()
ROWS = 50
Offset = Annotated[int, Query(ge=0, le=2**31)]


@router.get("/annotators")
def show_annotators(
    request: Request,
    scope: Scope,
    view: Literal["table", "hit_rate", "false_alarm_rate"] = "table",
    sort: annotator_table.Order = "answers",
    order: Literal["ascending", "descending"] = "descending",
    search: str = "",
    flagged: bool = False,
    start: Offset = 0,
    first_tag: Offset = 0,
) -> Response:
    with scope.read() as (session, project):
        run, people, total = consensus.newest(session, project), [], 0
        if run:
            lines = annotator_table.chosen(session, project, run, search=search.strip(), flagged=flagged)
            shown = annotator_table.ranks(lines, sort, order == "descending")[start : start + ROWS]
            people, total = annotator_table.describe(session, project, run, lines[shown]), len(lines)
        columns, heat = slice(first_tag, first_tag + charts.TAGS_AT_ONCE), []
        if view != "table":
            heat = [(each["name"], each["rates"][columns, RATES.index(view)].tolist()) for each in people]
        return render(
            request,
            "annotators",
            project,
            people=people,
            left_out=sorted(
                {*exclusions.of(session, project).values(), *consensus.own_exclusions(session, run)},
                key=alphabetical,
            ),
            heat=heat,
            tags=TagSet(project.tags).names,
            total=total,
            start=start,
            rows=ROWS,
            first_tag=first_tag,
            chosen={"view": view, "sort": sort, "order": order, "search": search, "flagged": flagged or None},
            **state(session, project, run),
        )


@router.get("/annotator")
def show_annotator(request: Request, scope: Scope, name: str) -> Response:
    with scope.read() as (session, project):
        person = annotators.describe(session, project, None, name)
        shown: Any = {**person, **person.get("left_out", {})}
        audio = activity.audio_keys(session, project, [mistake["clip"] for mistake in shown["mistakes"]])
        run = consensus.newest(session, project)
        return render(
            request,
            "annotator",
            project,
            person=shown,
            audio=audio,
            rounds=rounds.listing(session, project, name),
            run_leaves_out=person["name"] in consensus.own_exclusions(session, run),
            **state(session, project, run),
        )
