"""Commands that give what a paper needs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from earwitness.cli import outputs
from earwitness.cli.arguments import Compare, Json, Limit, ProjectName, RealNames, Run, Url, output_option
from earwitness.cli.session import command, current_run, opened
from earwitness.cli.terminal import note, rows_wanted, show
from earwitness.cli.views import agreement as views
from earwitness.errors import InvalidInput

if TYPE_CHECKING:
    from earwitness.client import Project


def agreement(
    name: ProjectName,
    pairs: Annotated[bool, Option("--pairs", help="Show each pair of annotators.")] = False,
    annotator: Annotated[str | None, Option(help="Show this one's pairs, by clips shared.")] = None,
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
            crowd = project.agreement.get(consensus=_run_if_any(project, run))
        return show(crowd, as_json, lambda _: views.crowd(crowd, wanted))
    if run:
        raise InvalidInput("Pairs come from the present votes, and not from a run. Leave out --consensus.")
    with opened(name, url) as project:
        found = project.agreement.pairs(
            annotator=annotator, tag=tag, min_clips=min_clips or 1, limit=None if annotator else wanted
        )
    if annotator:
        found = sorted(found, key=lambda pair: -pair["clips"])[:wanted]
    return show(found, as_json, lambda _: views.pairs(found, wanted))


def report(
    name: ProjectName,
    output: Annotated[Path | None, output_option("The file to write.", "PROJECT-report.html, here")] = None,
    run: Run = None,
    model: Annotated[int | None, Option(min=1, help="A model's id.", show_default="the active one")] = None,
    compare: Compare = False,
    real_names: RealNames = False,
    url: Url = None,
) -> None:
    """Write one HTML file with the counts, agreement, annotators, scores and methods."""
    path = outputs.choose(output, f"{name}-report.html")
    with opened(name, url) as project:
        run = _run_if_any(project, run)
        if compare:
            project.consensus.compare_methods()
        project.report(outputs.destination(path), consensus=run, model=model, real_names=real_names)
    outputs.announce(path, "the report")
    if not real_names:
        note(
            f"The key to its pseudonyms is yours to keep: {command('export', name, 'pseudonyms')}",
            "dim",
        )


def _run_if_any(project: "Project", chosen: int | None) -> int | None:
    from earwitness.client.results import run_if_any

    return run_if_any(lambda: current_run(project, chosen))
