"""How far the annotators agree: overall, on each tag and in pairs."""

from typing import Any

from fastapi import Request, Response

from earwitness.agreement.pairs import closest, described
from earwitness.api.common import Scope
from earwitness.db.tables import Annotator
from earwitness.errors import Conflict, InvalidInput, NotFound
from earwitness.services.consensus import agreement, consensus
from earwitness.services.consensus.pairs import Among
from earwitness.services.projects import projects
from earwitness.web.pages.annotators import Offset
from earwitness.web.pages.overview import state
from earwitness.web.rendering import project_router, render

router = project_router()
ROWS, BUSIEST = 25, 30
UNASKED_ANSWERS = 50_000  # with more than these to read, pairs wait for a click


@router.get("/agreement")
def show_agreement(
    request: Request, scope: Scope, annotator: str = "", tag: str = "", pairs: bool = False, start: Offset = 0
) -> Response:
    with scope.read() as (session, project):
        shown: dict[str, Any] = dict.fromkeys(("found", "pairs", "refusal"))
        try:
            shown["found"] = agreement.describe(session, project, None)
            shown |= _pairs(Among(session, project, tag or None), annotator.strip(), pairs, start)
        except (Conflict, InvalidInput, NotFound) as refusal:  # no votes count, or a name is misspelt
            shown["refusal"] = str(refusal)
        return render(
            request,
            "agreement",
            project,
            chosen={"annotator": annotator.strip(), "tag": tag},
            start=start,
            rows=ROWS,
            busiest=BUSIEST,
            **shown,
            **state(session, project, consensus.newest(session, project)),
        )


def _pairs(among: Among, annotator: str, asked: bool, start: int) -> dict[str, Any]:
    if annotator:
        table = among.with_one(projects.named(among.session, among.project, Annotator, annotator))
    else:
        answers = among.counted()
        busiest = sorted(answers, key=lambda who: -answers[who])[:BUSIEST]
        if not asked and sum(answers[who] for who in busiest) > UNASKED_ANSWERS:
            return {}
        table = among.between(busiest)
    return {
        "pairs": list(enumerate(described(among.with_names(closest(table).slice(start, ROWS))))),
        "total": len(table),
    }
