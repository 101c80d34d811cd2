"""How a file was read, ready to be sent as JSON."""

from typing_extensions import TypedDict  # pydantic refuses typing's before Python 3.12


class Skipped(TypedDict):
    reason: str
    count: int
    rows: list[int]  # the first few


class Counts(TypedDict):
    answers: int  # repeats included
    repeats: int  # answers that follow the same annotator's earlier one on the same clip
    gold: int
    clips: int
    annotators: int


class Report(TypedDict):
    layout: str
    container: str
    encoding: str | None
    sheet: str | None
    columns: dict[str, list[str]]  # by what they were read as
    ignored_columns: list[str]
    counts: Counts
    tags: list[str]
    new_tags: list[str]  # those that the project lacks
    parents: dict[str, str]  # of the tags that the file has as kinds of others
    skipped: list[Skipped]
    unticked: str  # what a tag with no mark was taken to mean
    remarks: list[str]  # anything else that was decided
