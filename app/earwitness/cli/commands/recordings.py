"""Commands that cut recordings into segments, and write clips out as files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from earwitness.cli import outputs
from earwitness.cli.arguments import Json, ProjectName, Url
from earwitness.cli.session import opened
from earwitness.cli.terminal import count, say, show

Clips = Annotated[list[str] | None, Argument(help="Clips' names.", show_default="all that have audio")]


def cut(
    name: ProjectName,
    seconds: Annotated[float, Option(help="Each segment's length.")],
    clips: Clips = None,
    hop: Annotated[float | None, Option(help="From one start to the next.", show_default="--seconds")] = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Cut stored recordings into segments, without copying audio."""
    with opened(name, url) as project:
        made = project.clips.cut(seconds, hop=hop, clips=clips or None)
    summary = f"Made {count(made['created'], 'segment')}; {made['unchanged']:,} were there already."
    show(made, as_json, lambda _: say(summary))


def download(
    name: ProjectName,
    clips: Clips = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder, or a .zip file.", show_default="PROJECT-audio")
    ] = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """Write clips' audio as files. A recording that has segments is written as those."""
    path = output or outputs.choose(None, f"{name}-audio")
    with opened(name, url) as project:
        files = project.clips.download_many(path, clips or None)
    show(
        {"to": str(path), "files": files},
        as_json,
        lambda _: outputs.announce(path, count(len(files), "file")),
    )
