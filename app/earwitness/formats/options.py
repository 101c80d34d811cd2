"""The options of an import. The API, the client, the commands and the page all take them from here."""

# ruff: noqa: RUF009 (the calls return fields)

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, get_args

from earwitness.choices import OnConflict
from earwitness.errors import InvalidInput
from earwitness.formats.limits import LONGEST_SECONDS
from earwitness.names import clean_name

Kind = Literal["annotations", "gold", "clips"]
Format = Literal[
    "list",
    "long",
    "wide",
    "events",
    "by-annotator",
    "sonyc",
    "mace",
    "mats",
    "label-studio",
    "zooniverse",
    "mturk",
    "prodigy",
]
Dates = Literal["day-first", "month-first"]
Extent = Literal["all", "listed"]


class Option(NamedTuple):
    section: str  # of the Import page's form
    default: Any
    description: str
    label: str = ""  # in that form. A refusal names the option by it, up to any bracket
    hint: str | dict[str, str] = "Automatic"  # an empty field's text, or the words for each value
    separator: str = ""  # a pattern for what parts a list's values in the form
    most: int | None = None  # for a count


def _section(heading: str) -> Callable[..., Any]:
    def declare(default: Any, *rest: Any, **named: Any) -> Any:
        return field(default=default, metadata={"option": Option(heading, default, *rest, **named)})

    return declare


_main, _file, _tags, _people, _clips = map(_section, ("", "The file", "Tags", "Annotators", "Clips"))


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a user can say about a file that does not explain itself."""

    kind: Kind = _main(
        "annotations",
        "What the file holds.",
        "The file holds",
        {"annotations": "Annotators' answers", "gold": "Gold labels", "clips": "Splits and groups"},
    )
    format: Format | None = _file(
        None,
        "The layout. By default it is recognised from the content.",
        "Layout",
        {"": "Recognise it"} | {name: name for name in get_args(Format)},
    )
    encoding: str | None = _file(None, "The text encoding, such as cp1250.", "Encoding")
    sheet: str | None = _file(None, "The sheet of a workbook.", "Sheet")
    workflow_versions: Sequence[str] = _file(
        (),
        "A version of a Zooniverse workflow to read. Repeat it for several.",
        "Workflow versions (Zooniverse)",
        "Such as 12.4, 13.1",
        "[,; ]",
    )
    ignore_columns: Sequence[str] = _file(
        (),
        "A column that does not change what a row means. Repeat it, or use *.",
        "Columns to ignore (* matches any text)",
        "None, or such as notes; site_*",
        ";",
    )
    round: str | None = _file(
        None, "The name of the round that all the file's answers belong to.", "Round", "As the file says"
    )
    dates: Dates | None = _file(
        None,
        "How to read a date such as 03/04/2025.",
        "Dates such as 03/04/2025",
        {
            "": "Go by the other dates",
            "day-first": "day-first: 3 April",
            "month-first": "month-first: March 4",
        },
    )

    tag_column: str | None = _tags(None, "The column that names the tags.", "Tag column or question")
    tag_columns: Sequence[str] = _tags(
        (),
        "A column of votes, or a tool's question. Repeat it, or use *.",
        "Tag columns (* matches any text)",
        "Automatic, or such as dog; bird_*",
        ";",
    )
    value_column: str | None = _tags(None, "The column that says yes or no to a row's tag.", "Value column")
    unnamed_tag: str | None = _tags(
        None,
        "The tag of timed marks that have none. `none` leaves them out.",
        "Tag of marks that have none",
        "Stop",
    )
    asked: Extent | None = _tags(
        None,
        "A tag with no mark is a no (all), or was not asked (listed).",
        "A tag with no mark",
        {"": "Go by the layout", "all": "all: it is a no", "listed": "listed: it was not asked"},
    )
    ignore_tree: bool = _tags(
        False,
        "Make no tag a kind of another, though the file has a tree of tags.",
        "The file's tree of tags",
        {"": "Use it", "true": "Leave it out"},
    )

    annotator_column: str | None = _people(None, "The column that names the annotator.", "Annotator column")
    annotator: str | None = _people(
        None, "Who gave all the file's answers.", "Annotator (of all the file's answers)", "As the file says"
    )
    sheet_per_annotator: bool = _people(
        False,
        "Each sheet of the workbook is named after whose answers it holds.",
        "A sheet per annotator",
        {"": "No", "true": "Yes, named after them"},
    )
    paths: str | None = _people(
        None,
        "What the paths in a folder say, such as {recording}_{annotator}.",
        "Paths in a folder",
        "{annotator}/{recording}",
    )
    heard: Extent | None = _people(
        None,
        "Everyone heard every clip (all), or only those on which they have a row (listed).",
        "Clips that each one heard",
        {"": "Go by the layout", "all": "all: every clip", "listed": "listed: those with their rows"},
    )

    clip_column: str | None = _clips(None, "The column that names the clip.", "Clip column")
    clip_extension: str | None = _clips(
        None,
        "Add this, such as .wav, to the clip names that lack it.",
        "Extension for clip names",
        "None, or such as .wav",
    )
    start_column: str | None = _clips(
        None, "The column of each row's start in its recording.", "Start column"
    )
    end_column: str | None = _clips(None, "The column of each row's end.", "End column")
    segment_seconds: float | None = _clips(
        None, "The length of a segment that has no end.", "Seconds in a segment", "As the file says"
    )
    url_folders: int = _clips(
        0, "How many of a URL's last folders stay in a clip's name.", "Folders kept from a URL", "0", most=100
    )
    audio_later: bool = _clips(
        False,
        "Take timed marks on recordings that the project lacks, though it has others.",
        "Marks on unknown recordings",
        {"": "Stop", "true": "Take them"},
    )
    join_namesakes: bool = _clips(
        False,
        "A tool's tasks that name the same file are one clip.",
        "Tasks with the same file name",
        {"": "Stop", "true": "They are one clip"},
    )

    @property
    def questions(self) -> list[str]:
        """The questions of a tool's form that hold the tags, under either option."""
        return [*self.tag_columns, *filter(None, [self.tag_column])]

    def __post_init__(self) -> None:
        closed = {"kind": Kind, "format": Format, "asked": Extent, "heard": Extent, "dates": Dates}
        for option, choices in closed.items():
            value = getattr(self, option)
            if value is not None and value not in get_args(choices):
                raise InvalidInput(f"Unknown {option} {value!r}. Use one of: {', '.join(get_args(choices))}.")
        self._check_annotator()
        if self.round is not None and clean_name(self.round, "round") and self.kind != "annotations":
            raise InvalidInput("`round` is for annotators' answers, and not for this `kind`. Leave it out.")
        if self.paths is not None and (
            self.paths.count("{") + self.paths.count("*") > 4
            or re.search(r"\{(?!(annotator|recording)\})", self.paths)
        ):
            raise InvalidInput("`paths` is a pattern with {annotator}, {recording} and *, up to four in all.")
        if self.url_folders < 0:
            raise InvalidInput("`url_folders` is a number of folders. Give 0 or more.")
        if self.segment_seconds is not None and not 0.001 <= self.segment_seconds <= LONGEST_SECONDS:
            raise InvalidInput(f"`segment_seconds` is a length. Give one from 0.001 to {LONGEST_SECONDS:,}.")
        if self.clip_extension is not None and not re.fullmatch(r"\.?[A-Za-z0-9]{1,8}", self.clip_extension):
            raise InvalidInput("`clip_extension` is the ending of the audio files. Give one such as .wav.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InvalidInput(f"Unknown encoding {self.encoding!r}. Use a name such as cp1250.") from None

    def _check_annotator(self) -> None:
        if self.annotator is not None:
            clean_name(self.annotator, "annotator")
        if self.sheet_per_annotator and (self.annotator or self.sheet):
            raise InvalidInput("`sheet_per_annotator` reads every sheet. Leave out `annotator` and `sheet`.")
        if (self.annotator or self.sheet_per_annotator) and (
            self.kind != "annotations" or self.format in ("by-annotator", "mace")
        ):
            raise InvalidInput(
                f"`{'annotator' if self.annotator else 'sheet_per_annotator'}` is for one person's answers, "
                "and does not go with this `kind` or `format`. Leave one out."
            )


@dataclass(frozen=True, kw_only=True)
class ImportOptions(ReadOptions):
    """These add how the file is stored."""

    on_conflict: OnConflict = _main(
        "fail",
        "What to do where the file contradicts stored votes or gold.",
        "If it contradicts what is stored",
        {"fail": "Stop", "keep": "Keep what is stored", "replace": "Take the file's"},
    )
    create_tags: bool | None = _tags(
        None,
        "Add the file's new tags. By default only if the project has none.",
        "Tags that the project lacks",
        {"": "Add them if it has none", "true": "Add them", "false": "Stop"},
    )
    include_deleted: bool = _people(
        False,
        "Import the answers of deleted annotators too.",
        "Deleted annotators",
        {"": "Leave their answers out", "true": "Import them too"},
    )
    dry_run: bool = _main(False, "Store nothing, and say what would be stored.")


def declared(options: type[ReadOptions] = ImportOptions) -> list[tuple[str, Any, Option]]:
    """Return each option with its name and type."""
    return [(each.name, each.type, each.metadata["option"]) for each in fields(options)]
