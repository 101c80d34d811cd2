"""Commands that train and describe taggers."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from earwitness.choices import Backbone, Network, Reference, Setup
from earwitness.cli import outputs
from earwitness.cli.arguments import BACKBONE_NAMES, Json, ProjectName, Url, UseGold, Wait, output_option
from earwitness.cli.groups import Training
from earwitness.cli.session import opened
from earwitness.cli.terminal import note, show, some
from earwitness.cli.views import jobs as job_views
from earwitness.cli.views import tagging as views
from earwitness.errors import InvalidInput

if TYPE_CHECKING:
    from earwitness.client import Project


@dataclass
class Comparing(Training):
    use_gold: UseGold = False


def train(
    name: ProjectName,
    backbone: Annotated[Backbone, Option(help=f"What listens to the audio: {BACKBONE_NAMES}")] = "passt",
    setup: Annotated[Setup, Option(help="How the votes teach it.")] = "joint",
    finetune: Annotated[bool, Option("--finetune", help="Train all of PaSST.")] = False,
    keep_better: Annotated[
        bool, Option("--keep-better", help="Go on with the model in use if the new one is clearly worse.")
    ] = False,
    *,
    training: Training,
    wait: Wait = True,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Train a tagger on the votes and the audio. Unless a model is pinned, predictions then use it."""
    options: dict[str, Any] = {"backbone": backbone, "setup": setup, "finetune": finetune, **training.given()}
    options["keep_better"] = keep_better
    with opened(name, url) as project:
        _point_out_exclusions(project, training)
        if not wait:
            return show(project.models.start(**options), as_json, job_views.started)
        model = project.models.train(**options)
    return show(model, as_json, views.model)


def models(
    name: ProjectName,
    model: Annotated[int | None, Argument(help="Show one, with its scores per tag.")] = None,
    pin: Annotated[
        bool | None, Option("--pin/--unpin", help="Predict with this model by default, or with the newest.")
    ] = None,
    output: Annotated[Path | None, output_option("Write the model to this file.")] = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List the models, or show, pin or download one."""
    if model is None and (pin or output):
        raise InvalidInput("Say which model, by its id after the project's name.")
    path = output and outputs.choose(output, f"{name}-model-{model}.safetensors")
    with opened(name, url) as project:
        if pin is not None:
            project.models.pin(model if pin else None)
        if model is None:
            return show(project.models.list(), as_json, lambda found: views.models(name, found))
        if path:
            project.models.download(model, outputs.destination(path))
            outputs.announce(path, "the model")
        if path != outputs.STANDARD_OUTPUT:
            show(project.models.get(model), as_json, views.model)
    return None


def experiment(
    name: ProjectName,
    number: Annotated[int | None, Argument(help="Show this earlier one, and train nothing.")] = None,
    backbones: Annotated[
        list[Network] | None,
        Option(
            "--backbone", help="As for train, or passt+finetune. Repeat it for more.", show_default="passt"
        ),
    ] = None,
    setups: Annotated[
        list[Setup] | None, Option("--setup", help="Repeat it for more.", show_default="all five")
    ] = None,
    reference: Annotated[
        Reference | None,
        Option(help="What the F1 per tag is scored against.", show_default="gold if enough, else consensus"),
    ] = None,
    output: Annotated[Path | None, output_option("Write it as .csv, .md or .svg.")] = None,
    *,
    training: Comparing,
    wait: Wait = True,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Train backbones with setups on one split, and compare them."""
    from earwitness.client.tagging import report_format

    options = training.given()
    options |= {field: chosen for field, chosen in (("backbones", backbones), ("setups", setups)) if chosen}
    path = output and outputs.choose(output, f"{name}-experiment.csv")
    format = report_format(path) if path else None  # a wrong suffix is refused before the work
    if path and not wait:
        raise InvalidInput("--output needs the result. Leave out --no-wait.")
    with opened(name, url) as project:
        if number is None:
            _point_out_exclusions(project, training)
        if number is None and not wait:
            return show(project.experiments.start(**options), as_json, job_views.started)
        found = project.experiments.run(**options)["id"] if number is None else number
        report = project.experiments.get(found, reference=reference)
        if path:
            project.experiments.export(found, outputs.destination(path), format=format, reference=reference)
    if path != outputs.STANDARD_OUTPUT:
        show(report, as_json, views.experiment)
    return outputs.announce(path, "the experiment") if path else None


def _point_out_exclusions(project: "Project", training: Training) -> None:
    run = project.consensus.newest()
    if run and (kept := sorted(set(run["settings"]["exclude"]).difference(training.exclude or []))):
        note(f"The newest consensus leaves out {some(kept)}. For training to do so too, pass --exclude.")
