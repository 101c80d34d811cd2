"""How large a file may be."""

from earwitness.errors import TooLarge

MB = 2**20
MAX_BYTES = 1024 * MB  # also what an xlsx, Parquet or npz file may unpack to
MAX_JSON_BYTES = 256 * MB  # a document is parsed whole, into about six times its size
MAX_YAML_BYTES = 64 * MB
MAX_FILES = 200_000  # in a folder
MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 600_000_000  # rows times columns, and answers times tags
MAX_SHEET_CELLS = 30_000_000  # a sheet is held whole, empty cells included
MAX_TAGS = 5_000
MAX_YAML_DEPTH = 32
MAX_ALIASED_VALUES = 5_000_000
MAX_TITLE_ROWS = 100
LONGEST_SECONDS = 10_000_000  # of a recording. A larger number is a date


def check_limit(count: int, limit: int, what: str, fix: str = "Split it into smaller files.") -> None:
    if count > limit:
        raise TooLarge(f"The file has more than {limit:,} {what}. {fix}")


def check_shape(rows: int, columns: int) -> None:
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns", "Remove those that are not needed.")
    check_limit(rows * columns, MAX_CELLS, "cells")


def check_votes(answers: int, tags: int) -> None:
    check_limit(tags, MAX_TAGS, "different tags", "Check that `tag_column` names the column of tags.")
    check_limit(answers * tags, MAX_CELLS, "votes (answers times tags)")
