"""How pages, commands and refusals show the two sides of one of an import's `conflict_examples`."""

from collections.abc import Mapping
from typing import Any


def sides(example: Mapping[str, Any]) -> tuple[str, str]:
    """What is stored, and what the file says."""
    tag = example["tag"]
    if "stored_marks" in example:
        return _marks(example["stored_marks"], tag), _marks(example["sent_marks"], tag)
    if example.get("marks"):  # in the result of an older job
        return f"marks of {tag}", "other marks"
    if example.get("stored_tag") and example.get("sent_tag"):
        return example["stored_tag"], example["sent_tag"]
    yes, no = f"yes to {tag}", f"no to {tag}"
    return (yes, no) if example["stored"] else (no, yes)


def _marks(side: Mapping[str, Any], tag: str) -> str:
    count, places = side["count"], "; ".join(map(_place, side["differing"]))
    words = f"{count:,} mark{'s' * (count > 1)} of {tag}" if count else f"no {tag}"
    return (
        f"{words}{', at' if count == len(side['differing']) else ', such as'} {places}" if places else words
    )


def _place(mark: Mapping[str, Any]) -> str:
    band = "" if None in (mark["low"], mark["high"]) else f" ({mark['low']:.10g} to {mark['high']:.10g} Hz)"
    return f"{mark['start']:.10g} to {mark['end']:.10g} s{band}"
