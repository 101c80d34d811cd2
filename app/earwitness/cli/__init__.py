"""The `earwitness` command. Commands import what they need when they run, which keeps `--help` fast."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from earwitness.cli import demo
from earwitness.cli.commands import (
    admin,
    aggregate,
    checking,
    editing,
    events,
    history,
    jobs,
    links,
    merging,
    predicting,
    projects,
    publishing,
    recordings,
    reporting,
    results,
    serving,
    steering,
    tagging,
    transfers,
)
from earwitness.cli.failures import Commands
from earwitness.cli.groups import expand_groups

app = typer.Typer(
    cls=Commands,
    help="Labels, annotator reliability and audio taggers from many unreliable annotators.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"Earwitness {version('earwitness')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


class _PlainHelp(TyperCommand):
    """Rich's four columns leave an option's description a fifth of the screen."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.rich_markup_mode = None


def _panel(title: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        name = command.__name__.strip("_").replace("_", "-")
        app.command(name, cls=_PlainHelp, rich_help_panel=title)(expand_groups(command))


_panel("Start here", aggregate.aggregate, demo.demo, serving.serve)
_panel("Projects", projects.create, projects.projects, projects.status, projects.add_tags, projects.slow_down)
_panel(
    "Projects",
    projects.tags_,
    projects.set_parent,
    editing.rename,
    merging.merge,
    editing.aliases,
    editing.delete,
)
_panel("Data", transfers.import_, transfers.upload, transfers.add_vectors)
_panel("Data", recordings.clips, merging.accept_matches, recordings.cut, recordings.download)
_panel("Data", history.imports, history.undo_import, history.rounds)
_panel("Data", transfers.export, transfers.archive, transfers.unarchive)
_panel("Results", results.consensus, results.annotators, results.labels, results.explain)
_panel("Results", results.review, results.rule, results.leave_out, results.plan, results.compare)
_panel("Results", reporting.agreement, reporting.report, events.events, events.rule_event)
_panel("Results", publishing.bundle)
_panel("Collecting answers", links.invite, links.invitations, links.participants, links.briefing)
_panel("Collecting answers", steering.next_, steering.progress, steering.stop_at)
_panel("Taggers", tagging.train, tagging.models, tagging.experiment, predicting.predict)
_panel("Taggers", checking.thresholds, checking.check, checking.checks, checking.judge, recordings.similar)
_panel("Jobs", jobs.jobs, jobs.cancel, jobs.workers)
_panel("Running the service", serving.worker, admin.backup, admin.restore)
app.add_typer(admin.keys_app, name="keys", rich_help_panel="Running the service")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not exist in the terminal's encoding
    atexit.register(gc.freeze)  # spares a last collection over every imported module
    app(prog_name="earwitness")
