"""What a user can say about a file that does not explain itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from earwitness.errors import InvalidInput
from earwitness.formats.limits import LONGEST_SECONDS
from earwitness.names import clean_name

Kind = Literal["annotations", "gold", "clips"]
Format = Literal[
    "list",
    "long",
    "wide",
    "by-annotator",
    "sonyc",
    "mace",
    "mats",
    "label-studio",
    "zooniverse",
    "mturk",
    "prodigy",
]
Asked = Literal["all", "listed"]
Heard = Literal["all", "listed"]


@dataclass(frozen=True)
class ReadOptions:
    kind: Kind = "annotations"
    format: Format | None = None
    asked: Asked | None = None  # whether a tag with no mark is a no ("all") or was not asked ("listed")
    heard: Heard | None = None  # whether everyone heard every clip, or only those on which they have a row
    annotator: str | None = None  # who gave all the answers
    sheet_per_annotator: bool = False  # each sheet of a workbook is named after who filled it in
    clip_column: str | None = None
    annotator_column: str | None = None
    tag_column: str | None = None
    value_column: str | None = None
    tag_columns: Sequence[str] = ()  # a table's columns of votes or tags, or a tool's questions
    start_column: str | None = None  # where a row's segment starts in its recording
    end_column: str | None = None
    segment_seconds: float | None = None  # the length of a segment that has no end
    ignore_columns: Sequence[str] = ()  # a table's columns that do not change what a row means
    join_namesakes: bool = False  # a tool's tasks that name the same file are one clip
    workflow_versions: Sequence[str] = ()  # those of a Zooniverse workflow to read
    url_folders: int = 0  # how many of a URL's last folders stay in the clip's name
    encoding: str | None = None
    sheet: str | None = None
    clip_extension: str | None = None  # such as ".wav", for clip names that were written without it

    @property
    def questions(self) -> list[str]:
        """The questions of a tool's form that hold the tags, under either option."""
        return [*self.tag_columns, *filter(None, [self.tag_column])]

    def __post_init__(self) -> None:
        for option, choices in (("kind", Kind), ("format", Format), ("asked", Asked), ("heard", Heard)):
            value = getattr(self, option)
            if value is not None and value not in get_args(choices):
                raise InvalidInput(f"Unknown {option} {value!r}. Use one of: {', '.join(get_args(choices))}.")
        self._check_annotator()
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
