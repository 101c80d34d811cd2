"""The examples of a manual page, as they are written there."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language} example"
    return found


def swapped(text, pattern, replacement):
    """Fail if the page has changed so that there is nothing to swap."""
    text, swaps = re.subn(pattern, replacement, text)
    assert swaps, f"the example no longer has {pattern}"
    return text
