"""The whole job on a generated campaign."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from earwitness.cli.failures import Code
from earwitness.cli.outputs import announce


def demo(
    port: Annotated[int, Option(min=0, max=65535, help="If it is taken, a free one is used.")] = 8000,
    data_dir: Annotated[
        Path | None, Option(help="Keep the project here.", show_default="a temporary folder")
    ] = None,
    clips: Annotated[int, Option(min=40, max=10_000, help="The size of the campaign.")] = 200,
    stay: Annotated[bool, Option("--stay/--exit", help="Keep the service up at the end.")] = True,
    files: Annotated[
        Path | None, Option(help="Only write the campaign to this new folder, for the guides.")
    ] = None,
) -> None:
    """Start a service, and do the whole job on a generated campaign."""
    if files:
        from earwitness.cli.demo.files import write

        write(files, clips)
        announce(files, "export.csv, gold.csv, audio/, night.wav, nights/ and raven/")
        return
    from earwitness.cli.demo import service, tour

    with service.running(port, data_dir) as started:
        try:
            tour.give(started.url, clips, stay, temporary=data_dir is None)
        except KeyboardInterrupt:
            raise Exit(Code.INTERRUPTED) from None  # no word of a job that goes on, as the service stops
        if stay:
            started.wait()
