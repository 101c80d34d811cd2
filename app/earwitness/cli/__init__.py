"""The `earwitness` command. Commands import what they need when they run, which keeps `--help` fast."""

import sys

import typer

from earwitness.cli import admin, serving
from earwitness.errors import EarwitnessError

app = typer.Typer(
    help="Labels, annotator reliability and audio taggers from many unreliable annotators.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serving.serve)
app.command()(serving.worker)
app.command()(admin.backup)
app.command()(admin.restore)
app.add_typer(admin.keys_app, name="keys")


def main() -> None:
    try:
        app()
    except EarwitnessError as error:
        sys.exit(f"Error: {error}")
