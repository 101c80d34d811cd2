"""Where tests and benchmarks find the public data sets."""

from pathlib import Path

DOWNLOADED = Path(__file__).resolve().parent / "data"
SHARED = Path(__file__).resolve().parents[2] / "shared"


class Absent(SystemExit):
    """Ends a benchmark with its message, and no traceback."""


def find(path: str) -> Path:
    """Return a data set's folder, or a file of it, such as `sonyc/fine-votes.csv`."""
    for folder in (DOWNLOADED, SHARED / "data"):
        if (folder / path).exists():
            return folder / path
    raise Absent(
        f"{path} is absent. `python -m benchmarks.get_data` gets the public data sets; "
        "docs/benchmarks.md says which files it cannot."
    )
