"""What a merge changes, in the words of both the command and the page."""

from collections.abc import Mapping
from typing import Any

EXAMPLE_COLUMNS = ("Clip", "Annotator", "Tag", "What stands")
WHY_LEFT = "Several names are alike, or their folders stand for different places."


def counts(merge: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return a label and a figure for each thing that changes."""
    lines = {}
    for part, noun in (("annotations", "Answers"), ("gold", "Gold labels")):
        lines[f"{noun} that move"] = merge[part]["moved"]
        lines[f"{noun} under both names, which count once"] = merge[part]["combined"]
        lines[f"Contradictions in those {noun.lower()}"] = merge[part]["contradictions"]
    return [(label, f"{value:,}") for label, value in lines.items() if value] or [
        ("Answers that change", "none")
    ]


def examples(merge: Mapping[str, Any]) -> list[tuple[str, str, str, str]]:
    return [
        (each["clip"], each["annotator"] or "(gold)", each["tag"], "yes" if each["kept"] else "no")
        for each in merge["examples"]
    ]
