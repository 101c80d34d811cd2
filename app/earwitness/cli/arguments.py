"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from earwitness.backbones import BUILT_IN
from earwitness.choices import Choice, Method


def _output_path(text: str) -> Path:
    """`Path` drops a closing slash, so a folder that is missing would become a file's name."""
    if text.endswith("/") and not Path(text).is_dir():
        raise BadParameter(f"There is no folder {text}")
    return Path(text)


def output_option(help: str, default: str | bool = True) -> Any:
    return Option("--output", "-o", help=help, show_default=default, parser=_output_path, metavar="PATH")


ProjectName = Annotated[str, Argument(metavar="project", help="The project's name.")]
Url = Annotated[
    str | None,
    Option(help="The service's address.", show_default="EARWITNESS_URL, or http://127.0.0.1:8000"),
]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Limit = Annotated[int | None, Option(min=0, help="The rows to show; 0 is all.", show_default="20")]
Run = Annotated[
    int | None,
    Option("--consensus", min=1, help="A run's id.", show_default="the newest, brought up to date"),
]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The same seed and data give the same result.")]
Threshold = Annotated[
    float | None, Option(min=0, max=1, help="The least score, for all tags.", show_default="the model's")
]
Wait = Annotated[bool, Option(help="Wait for the job to end.")]
Output = Annotated[Path | None, output_option("The file to write; - is standard output.")]
MethodName = Annotated[Method, Option(help="How the votes are aggregated.")]
Exclude = Annotated[list[str] | None, Option(help="An annotator to leave out. Repeat it for more.")]
UseGold = Annotated[bool, Option(help="Whether gold informs the result.")]
Compare = Annotated[bool, Option("--compare", help="First compare the methods on gold, in full.")]
RealNames = Annotated[bool, Option("--real-names", help="Name the annotators, in place of pseudonyms.")]
Listened = Annotated[Path | None, Option(help="A table of who listened to which clips, for a file of hits.")]
GuessedChoice = Annotated[
    Choice | None,
    Option(
        help="Whether a clip has any number of tags, or exactly one.",
        show_default="single if every answer has one tag",
    ),
]

BACKBONE_NAMES = (
    "".join(
        f"{name} ({entry.licence}), " if entry.licence else f"{name}, " for name, entry in BUILT_IN.items()
    )
    + "or one that the server has registered."
)
