"""What taking an import back changes, in the words of both the command and the page."""

from collections.abc import Mapping
from typing import Any


def changes(undone: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return a label and a figure for each thing that changes, and then for each that is left alone."""
    answers, gold, left = undone["annotations"], undone["gold"], undone["left"]
    lines = {
        "Answers removed": answers["removed"],
        "Answers put back as they were": answers["restored"],
        "Gold removed": gold["removed"],
        "Gold put back as it was": gold["restored"],
        "Clips that get back their split or group": undone["splits_restored"],
        "Clips removed": undone["clips_removed"],
        "Annotators removed": undone["annotators_removed"],
        "Tags removed": undone["tags_removed"],
        "Left alone, as they were set or deleted later": left["changed"],
        "Left alone, as a later file has them too": left["repeated"],
        "Splits and groups left alone, as they were set later": left["splits"],
        "Tags left alone, as other answers use them": left["tags"],
    }
    return [
        (label, ", ".join(value) if isinstance(value, list) else f"{value:,}")
        for label, value in lines.items()
        if value
    ] or [("Changes", "none")]
