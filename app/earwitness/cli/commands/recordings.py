"""Commands that list clips, cut recordings into segments, search among them, and write them out."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from earwitness.choices import ClipFilter
from earwitness.cli import outputs
from earwitness.cli.arguments import Json, Limit, ProjectName, Url, output_option
from earwitness.cli.session import current_run, opened
from earwitness.cli.terminal import count, rows_wanted, say, show
from earwitness.cli.views import checks as views
from earwitness.cli.views import data as data_views
from earwitness.replies import Match

Clips = Annotated[list[str] | None, Argument(help="Clips' names.", show_default="all that have audio")]


def clips(
    name: ProjectName,
    search: Annotated[str | None, Option(help="Words in the name, whatever their case and accents.")] = None,
    tag: Annotated[
        str | None, Option(help="Clips that have this tag, or that are in doubt about it.")
    ] = None,
    only: Annotated[ClipFilter | None, Option(help="Clips that need attention.")] = None,
    limit: Limit = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List the clips by name, or search and filter them."""
    with opened(name, url) as project:
        if only == "doubtful" or (tag and project.consensus.newest()):
            current_run(project, None)
        wanted = rows_wanted(limit, as_json)
        found = project.clips.list(
            search=search, tag=tag, only=only, order="name", limit=wanted and wanted + 1
        )
    show(found[:wanted], as_json, lambda shown: data_views.clips(shown, len(found) > len(shown)))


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


def similar(
    name: ProjectName,
    clip: Annotated[str, Argument(help="A stored clip, or a span such as night.wav#t=12,13.5.")],
    start: Annotated[float | None, Option(help="With --end, an event in the clip, in seconds.")] = None,
    end: float | None = None,
    limit: Annotated[int, Option(help="How many to list.")] = 20,
    backbone: Annotated[str | None, Option(show_default="the active model's, or else passt")] = None,
    output: Annotated[Path | None, output_option("Write them as a table.")] = None,
    as_json: Json = False,
    url: Url = None,
) -> None:
    """List the stored segments that sound most like a clip or an event."""
    from earwitness.client.writing import table_format

    if path := output and outputs.choose(output, f"{name}-similar.csv"):
        table_format(path)  # refuses a wrong suffix before the work
    with opened(name, url) as project:
        found = project.clips.similar(clip, start=start, end=end, limit=limit, backbone=backbone)
    if path != outputs.STANDARD_OUTPUT:
        show(found, as_json, views.similar)
    if path:
        import polars as pl

        from earwitness.cli.local_files import write_table

        write_table([pl.DataFrame(found["items"], list(Match.__annotations__))], path)
        outputs.announce(path, "the matches")
