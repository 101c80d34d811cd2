"""Commands that measure a model's precision in the field, and set its thresholds."""

from typing import Annotated

from typer import Argument, Option

from earwitness.choices import Verdict
from earwitness.cli.arguments import Json, ProjectName, Seed, Threshold, Url
from earwitness.cli.session import opened
from earwitness.cli.terminal import say, show
from earwitness.cli.views import checks as views
from earwitness.errors import InvalidInput

ModelId = Annotated[int | None, Option(min=1, show_default="the pinned one, or else the newest")]


def check(
    name: ProjectName,
    model: ModelId = None,
    job: Annotated[int | None, Option(min=1, help="Only the recordings that this job scanned.")] = None,
    tags: Annotated[list[str] | None, Option("--tag", help="Repeat it for more.", show_default="all")] = None,
    size: Annotated[int, Option(help="Detections to draw for each tag.")] = 100,
    threshold: Threshold = None,
    seed: Seed = 0,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Draw detections from the stored recordings, to judge by ear."""
    with opened(name, url) as project:
        found = project.checks.draw(
            model=model, job=job, tags=tags, size=size, threshold=threshold, seed=seed
        )
    show(found, as_json, lambda found: views.check(found, name, project.page))


def checks(
    name: ProjectName,
    number: Annotated[int | None, Argument(help="Show this one, with each tag's precision.")] = None,
    precision: Annotated[float, Option(help="The precision to find thresholds for.")] = 0.9,
    apply: Annotated[bool, Option("--apply", help="Give the model those thresholds.")] = False,
    surely: Annotated[bool, Option("--surely", help="The whole interval must reach it.")] = False,
    detections: Annotated[bool, Option("--detections", help="List what was drawn.")] = False,
    delete: Annotated[bool, Option("--delete", help="Delete it. Its rulings stay.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List the checks, or show one and apply its thresholds."""
    if apply + detections + delete > (number is not None):
        raise InvalidInput("Give the check's id, and one of --apply, --detections and --delete.")
    with opened(name, url) as project:
        if number is None:
            return show(project.checks.list(), as_json, lambda found: views.checks(found, name))
        if delete:
            project.checks.delete(number)
            return show({"deleted": number}, as_json, lambda _: say(f"Deleted check {number}."))
        if detections:
            return show(project.checks.detections(number), as_json, views.detections)
        if apply:
            return show(
                project.checks.apply(number, precision=precision, surely=surely), as_json, views.applied
            )
        found = project.checks.get(number, precision=precision)
    return show(found, as_json, lambda found: views.check(found, name, project.page, surely))


def judge(
    name: ProjectName,
    number: Annotated[int, Argument(metavar="check", help="The check's id.")],
    detection: Annotated[int, Argument(help="Its id, from `checks --detections`.")],
    verdict: Annotated[Verdict | None, Argument(help="Whether the tag is heard there.")] = None,
    instead: Annotated[str | None, Option(help="Under single choice, the tag that a wrong one is.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take the verdict back.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Give a verdict on a drawn detection."""
    if undo == bool(verdict):
        raise InvalidInput("Give a verdict (right, wrong or unsure), or pass --undo.")
    with opened(name, url) as project:
        found = project.checks.judge(number, detection, verdict, instead=instead)
    show(found, as_json, lambda found: views.detections([found]))


def thresholds(
    name: ProjectName,
    changes: Annotated[list[str] | None, Argument(metavar="[TAG=THRESHOLD]...", help="New ones.")] = None,
    model: ModelId = None,
    reset: Annotated[bool, Option("--reset", help="First bring back the trained ones.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Show or change a model's thresholds, without training again."""
    wanted = dict(map(_change, changes or []))
    with opened(name, url) as project:
        found = (
            project.models.get(model)
            if model
            else next((m for m in project.models.list() if m["active"]), None)
        )
        if found is None:
            raise InvalidInput("The project has no active model. Train one, or name one with --model.")
        if reset or wanted:
            found = project.models.set_thresholds(found["id"], dict.fromkeys(found["tags"] * reset) | wanted)
    show(found["thresholds"], as_json, lambda _: views.thresholds(found))


def _change(text: str) -> tuple[str, float]:
    tag, _, value = text.rpartition("=")
    try:
        if tag:
            return tag, float(value)
    except ValueError:
        pass
    raise InvalidInput(f"{text!r} is not a tag and its threshold, such as siren=0.8.")
