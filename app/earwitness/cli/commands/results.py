"""Commands that aggregate the votes and show what they say."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from earwitness.choices import Backbone
from earwitness.cli import arguments as given
from earwitness.cli import outputs
from earwitness.cli.arguments import (
    BACKBONE_NAMES,
    Json,
    Limit,
    ProjectName,
    Run,
    Seed,
    Url,
    Wait,
    output_option,
)
from earwitness.cli.groups import Fitting
from earwitness.cli.session import advise, command, current_run, opened
from earwitness.cli.terminal import note, rows_wanted, say, show, some
from earwitness.cli.views import annotators as annotator_views
from earwitness.cli.views import jobs as job_views
from earwitness.cli.views import results as views
from earwitness.errors import InvalidInput

ClipName = Annotated[str, Argument(help="The clip's name.")]


def consensus(
    name: ProjectName,
    method: given.MethodName = "hierarchical",
    backbone: Annotated[
        Backbone | None, Option(help=f"Let the audio inform the labels: {BACKBONE_NAMES}")
    ] = None,
    *,
    fitting: Fitting,
    variational: Annotated[bool | None, Option(help="For MACE: variational Bayes, or plain EM.")] = None,
    restarts: Annotated[int | None, Option(help="For MACE: 10 by default.")] = None,
    iterations: Annotated[int | None, Option(help="For MACE: 50 by default.")] = None,
    wait: Wait = True,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Aggregate the votes. Later commands show this run."""
    of_mace = {"variational": variational, "restarts": restarts, "iterations": iterations}
    options: dict[str, Any] = {"method": method, "backbone": backbone, **fitting.given(), **of_mace}
    with opened(name, url) as project:
        if not wait:
            return show(project.consensus.start(**options), as_json, job_views.started)
        run = project.consensus.run(**options)
        health = project.consensus.health(consensus=run["id"])
    show({**run, "health": health}, as_json, lambda _: views.consensus(name, run, health))
    return advise(project, run)


def annotators(
    name: ProjectName,
    annotator: Annotated[str | None, Argument(help="Show one, with their rounds and mistakes.")] = None,
    limit: Limit = None,
    run: Run = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Show whom to trust."""
    with opened(name, url) as project:
        run = current_run(project, run)
        if annotator is not None:
            return show(project.annotators.get(annotator, consensus=run), as_json, annotator_views.annotator)
        everyone = annotator_views.ranked(project.annotators.list(per_tag=as_json, consensus=run))
    wanted = rows_wanted(limit, as_json)
    return show(everyone[:wanted], as_json, lambda _: annotator_views.annotators(everyone, wanted))


def leave_out(
    name: ProjectName,
    annotators: Annotated[list[str], Argument(metavar="ANNOTATOR...", help="Whose answers.")],
    undo: Annotated[bool, Option("--undo", help="Count their answers again.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Keep annotators' answers out of all labels, plans and models."""
    from earwitness.client.resource import Members

    with opened(name, url) as project:
        for annotator in annotators:
            Members.get(project.annotators, annotator)  # a misspelt name changes nothing
        change = project.annotators.count_again if undo else project.annotators.leave_out
        people = [change(annotator) for annotator in annotators]
    show(people, as_json, annotator_views.changed)


def labels(
    name: ProjectName, limit: Limit = None, run: Run = None, as_json: Json = False, url: Url = None
) -> None:
    """Show the best labels. `export` writes them to a file."""
    wanted = rows_wanted(limit, as_json)
    with opened(name, url) as project:
        found = project.labels.list(consensus=current_run(project, run), limit=wanted)
    show(found, as_json, views.labels)
    if len(found) == wanted and not as_json:
        say(
            f"These are the first {wanted:,}. For all, pass --limit 0, or run: {command('export', name)}",
            "dim",
        )


def explain(
    name: ProjectName,
    clip: ClipName,
    tag: Annotated[str | None, Argument(help="By default, each tag that has a yes.")] = None,
    run: Run = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Show the votes and the other terms that add up to a clip's labels."""
    with opened(name, url) as project:
        found = project.labels.explain(clip, tag=tag, consensus=current_run(project, run))
    show(found, as_json, views.explanation)


def review(
    name: ProjectName, limit: Limit = None, run: Run = None, as_json: Json = False, url: Url = None
) -> None:
    """List the least certain labels."""
    with opened(name, url) as project:
        found = project.labels.review(consensus=current_run(project, run), limit=rows_wanted(limit, as_json))
    show(found, as_json, lambda found: views.review(name, found))


def rule(
    name: ProjectName,
    clip: ClipName,
    yes: Annotated[list[str] | None, Option(help="A tag that is in the clip. Repeat it for more.")] = None,
    no: Annotated[list[str] | None, Option(help="A tag that is not in the clip.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take back the clip's rulings.")] = False,
    replace: Annotated[bool, Option(help="Replace an earlier ruling on these tags.")] = True,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Settle a disputed clip. The ruling becomes gold."""
    if undo == bool(yes or no):
        raise InvalidInput("Pass --yes TAG or --no TAG to rule, or --undo alone.")
    with opened(name, url) as project:
        if undo:
            project.rulings.undo(clip)
            return show({"undone": clip}, as_json, lambda _: say(f"Took back the rulings on {clip}."))
        ruling = project.rulings.make(clip, yes=yes or [], no=no or [], replace=replace)
    if overruled := ruling.get("overruled"):
        note(f"This reverses an earlier ruling on {some(overruled)}.", "yellow")
    findings = [tag if tag in ruling["tags"] else f"no {tag}" for tag in ruling["asked"]]
    return show(ruling, as_json, lambda _: say(f"Ruled that {ruling['clip']} has {some(findings)}."))


def plan(
    name: ProjectName,
    budget: Annotated[int, Argument(help="How many more answers you can order.")],
    annotator: Annotated[
        list[str] | None, Option(help="Someone who is available, even if new. Repeat it.")
    ] = None,
    max_per_annotator: Annotated[int | None, Option(show_default="in line with past work")] = None,
    ignore_pending: Annotated[
        bool, Option("--ignore-pending", help="Plan as if earlier plans had not been ordered.")
    ] = False,
    output: Annotated[Path | None, output_option("Write it: .json for Label Studio, or a table.")] = None,
    audio_url: Annotated[str | None, Option(help="Where Label Studio finds the audio.")] = None,
    seed: Seed = 0,
    limit: Limit = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Decide which clips should go to which annotators next."""
    from earwitness.client.results import plan_format

    path = output and outputs.choose(output, f"{name}-plan.csv")
    format = plan_format(path) if path else None  # a wrong suffix is refused before the work
    with opened(name, url) as project:
        made = project.plans.make(
            budget,
            annotators=annotator,
            max_per_annotator=max_per_annotator,
            ignore_pending=ignore_pending,
            seed=seed,
        )
        assignments = project.plans.assignments(made["id"], limit=rows_wanted(limit, as_json))
        if path:
            project.plans.export(made["id"], outputs.destination(path), format=format, audio_url=audio_url)
    if path != outputs.STANDARD_OUTPUT:
        show({**made, "assignments": assignments}, as_json, lambda _: views.plan(made, assignments))
    if path:
        outputs.announce(path, "the plan")


def compare(
    name: ProjectName,
    include_rulings: Annotated[bool, Option(help="Score on rulings too, a biased sample.")] = False,
    seed: Seed = 0,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Score every method on gold that it did not see."""
    with opened(name, url) as project:
        found = project.consensus.compare_methods(include_rulings=include_rulings, seed=seed)
    show(found, as_json, views.comparison)
