"""Options that several commands share. A command takes each group as one parameter."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Option

from earwitness.choices import Precision
from earwitness.cli.arguments import Exclude, Seed, UseGold
from earwitness.formats.options import Asked, Format, Heard, Kind, ReadOptions


@dataclass
class Group:
    def given(self) -> dict[str, Any]:
        """What is left out takes the service's default."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass
class FileOptions(Group):
    """For a file that does not explain itself."""

    format: Annotated[Format | None, Option(help="The layout.", show_default="by the content")] = None
    asked: Annotated[
        Asked | None, Option(help="A tag with no mark is a no (all), or not asked (listed).")
    ] = None
    heard: Annotated[
        Heard | None, Option(help="Everyone heard every clip (all), or those they marked (listed).")
    ] = None
    annotator: Annotated[str | None, Option(help="Who gave all the file's answers.")] = None
    sheet_per_annotator: Annotated[
        bool, Option("--sheet-per-annotator", help="Each sheet is named after whose answers it holds.")
    ] = False
    clip_column: Annotated[str | None, Option(help="The column that names the clip.")] = None
    annotator_column: Annotated[str | None, Option(help="The column that names the annotator.")] = None
    tag_column: Annotated[str | None, Option(help="The column that names the tags.")] = None
    value_column: Annotated[str | None, Option(help="The column that says yes or no to a row's tag.")] = None
    tag_columns: Annotated[list[str] | None, Option(help="A column of votes. Repeat it, or use *.")] = None
    start_column: Annotated[str | None, Option(help="The column of each row's start in its recording.")] = (
        None
    )
    end_column: Annotated[str | None, Option(help="The column of each row's end.")] = None
    segment_seconds: Annotated[float | None, Option(help="The length of a segment that has no end.")] = None
    ignore_columns: Annotated[
        list[str] | None, Option(help="A column that changes nothing. Repeat it, or use *.")
    ] = None
    join_namesakes: Annotated[
        bool, Option("--join-namesakes", help="A tool's tasks that name the same file are one clip.")
    ] = False
    workflow_versions: Annotated[
        list[str] | None, Option(help="A version of a Zooniverse workflow to read. Repeat it for several.")
    ] = None
    url_folders: Annotated[int, Option(help="How many of a URL's last folders stay in a clip's name.")] = 0
    clip_extension: Annotated[str | None, Option(help="Add this, such as .wav, to clips that lack it.")] = (
        None
    )
    encoding: Annotated[str | None, Option(help="The text encoding, such as cp1250.")] = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None

    def to_read(self, kind: Kind) -> ReadOptions:
        return ReadOptions(kind, **self.given())


@dataclass
class Fitting(Group):
    exclude: Exclude = None
    use_gold: UseGold = True
    variant: Annotated[str | None, Option(help="Which of PaSST's official checkpoints to use.")] = None
    precision: Annotated[Precision, Option(help="auto is the fastest here; fp32 is exact.")] = "auto"
    seed: Seed = 0


@dataclass
class Training(Fitting):
    epochs: Annotated[int | None, Option(help="At most this many. Validation clips pick the best.")] = None
    learning_rate: Annotated[float | None, Option(show_default="by the backbone")] = None
    batch_size: Annotated[int | None, Option(show_default="by the backbone")] = None
    threshold: Annotated[float | None, Option(help="One for all tags.", show_default="chosen per tag")] = None


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads options from a signature, so give it one with each group's fields in the group's place."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    options = [
        option.replace(kind=option.KEYWORD_ONLY)
        for name in own
        for option in (inspect.signature(groups[name]).parameters.values() if name in groups else [own[name]])
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in options}
    return run
