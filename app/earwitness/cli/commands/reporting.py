"""Commands that give what a paper needs."""

from typing import Annotated

from typer import Option

from earwitness.cli.arguments import Json, Limit, ProjectName, Run, Url
from earwitness.cli.session import current_run, opened
from earwitness.cli.terminal import rows_wanted, show
from earwitness.cli.views import agreement as views
from earwitness.errors import InvalidInput


def agreement(
    name: ProjectName,
    pairs: Annotated[bool, Option("--pairs", help="Show each pair of annotators.")] = False,
    annotator: Annotated[str | None, Option(help="Show this one's pairs.")] = None,
    tag: Annotated[str | None, Option(help="Show pairs, on this tag alone.")] = None,
    min_clips: Annotated[int | None, Option(min=1, help="Show the pairs that share this many clips.")] = None,
    limit: Limit = None,
    run: Run = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Show raw agreement, alpha, kappa and AC1, and which tags are taken for which."""
    wanted = rows_wanted(limit, as_json)
    if not pairs and (annotator, tag, min_clips) == (None, None, None):
        with opened(name, url) as project:
            crowd = project.agreement.get(consensus=current_run(project, run))
        return show(crowd, as_json, lambda _: views.crowd(crowd, wanted))
    if run:
        raise InvalidInput("Pairs come from the present votes, and not from a run. Leave out --consensus.")
    with opened(name, url) as project:
        found = project.agreement.pairs(annotator=annotator, tag=tag, min_clips=min_clips or 1, limit=wanted)
    return show(found, as_json, lambda _: views.pairs(found, wanted))
