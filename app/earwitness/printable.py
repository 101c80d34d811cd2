"""Names come from strangers' files, and may hold characters that a terminal obeys or that XML forbids."""

import re

# Control characters, those that reorder or break a line, halves of surrogate pairs, and two non-characters.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """Spell each such character as Python does, unless it is in `keep`."""
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)
