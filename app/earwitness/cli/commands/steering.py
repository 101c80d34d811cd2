"""Commands that hand out clips, and say when to stop."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from earwitness.cli.arguments import Json, ProjectName, Url
from earwitness.cli.session import current_run, opened
from earwitness.cli.terminal import count, note, say, show

if TYPE_CHECKING:
    from earwitness import replies


def next_(
    name: ProjectName,
    annotator: Annotated[str, Argument(help="Who will listen. They may be new.")],
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Name the clip that most needs this person's answer, and reserve it for ten minutes."""
    with opened(name, url) as project:
        found = project.steering.next(annotator)
    show(found, as_json, lambda _: say(found["clip"]) if found else note("Nothing is worth asking of them."))


def progress(name: ProjectName, as_json: Json = False, url: Url = None) -> None:
    """Show how many labels are likely to be wrong, and what more answers would buy."""
    with opened(name, url) as project:
        if project.get()["counts"]["annotations"]:
            current_run(project, None)
        found = project.steering.progress()
    show(found, as_json, _describe)


def stop_at(
    name: ProjectName,
    budget: Annotated[int | None, Option(help="The most answers that the project should have.")] = None,
    wrong_labels: Annotated[float | None, Option(help="So many expected wrong labels will do.")] = None,
    never: Annotated[bool, Option("--never", help="Lift the limits that are not given.")] = False,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Stop handing out clips at a budget, or when the labels are good enough."""
    with opened(name, url) as project:
        if budget is not None or never:
            project.steering.stop_at(budget=budget)
        if wrong_labels is not None or never:
            project.steering.stop_at(target_wrong_labels=wrong_labels)
        found = project.steering.progress()
    show(found, as_json, _limits)


def _describe(found: "replies.Collecting") -> None:
    clips, answers = count(found["clips"], "clip"), count(found["answers"], "answer")
    say(f"{found['settled_clips']:,} of {clips} are settled, after {answers}.", "bold")
    if found["consensus"]:
        wrong, after = found["expected_wrong_labels"], found["expected_wrong_labels_after_1000"]
        say(f"About {wrong:,.0f} of {count(found['labels'], 'label')} are likely to be wrong.")
        if after is not None:
            say(f"Another 1,000 answers should leave about {after:,.0f}.")
    _limits(found)


def _limits(found: "replies.Collecting") -> None:
    budget, target = found["budget"], found["target_wrong_labels"]
    limits = [] if budget is None else [count(budget, "answer")]
    limits += [] if target is None else [f"{target:,g} expected wrong labels"]
    say(f"Collecting stops at {' or '.join(limits)}." if limits else "Collecting has no budget or target.")
    if found["stopped"]:
        say(f"It has stopped, because the {found['stopped']} is reached.", "bold")
