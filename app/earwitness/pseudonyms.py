"""What annotators are called in everything that is published.

A pseudonym is drawn at random and then kept, so it says nothing of a name, or of the order of the names.
"""

import secrets

import polars as pl

# No vowels, so that none spells a word, and no two signs that look alike.
_SIGNS, _LENGTH = "23456789BCDFGHJKMNPQRSTVWXZ", 6
PATTERN = f"A-[{_SIGNS}]{{{_LENGTH}}}"
KEY = pl.Schema({"pseudonym": pl.String(), "annotator": pl.String(), "merged": pl.Int8()})


def draw() -> str:
    number = secrets.randbelow(len(_SIGNS) ** _LENGTH)
    return "A-" + "".join(_SIGNS[number // len(_SIGNS) ** place % len(_SIGNS)] for place in range(_LENGTH))
