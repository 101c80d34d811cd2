"""The ways in which a person's name is written inside a file's: `alicesmith`, `smith` or `asmith`."""

import re
from collections.abc import Iterable

import polars as pl

BETWEEN = r"[^\p{L}\p{N}]+"
# `17`, `NA` or `u12` in a clip's name is hardly a person.
_TELLING = re.compile(r"[a-z]{3}|^(?=.*[a-z]).{8}|[^\x00-\x7f].|.[^\x00-\x7f]")
_MOST_WORDS = 4  # of a person's name
# An account with such a word is a role or a nickname. Alone, these words name nobody, and many folders.
_COMMON = frozenset(
    """account admin annotator anon anonymous audio auto batch bird birdnet birds city clip clips contact
    crowd data default demo dev eval evening expert field flac garden gold group guest import info intern lab
    labeler labeller lead listener mail main model morning new night noise none null office ogg old
    rater raven recorder recording reviewer root sample segment simulated site sound sounds staff
    student team test tester train unknown urban user val validation volunteer wav worker""".split()  # noqa: SIM905
)
_PARTICLES = frozenset(("and", "bin", "das", "del", "della", "den", "der", "dos", "the", "van", "von"))


def plain(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()


def words(texts: pl.Series) -> pl.Series:
    return plain(texts).str.extract_all(r"[\p{L}\p{N}]+")


def of(names: Iterable[str]) -> set[str]:
    """Each form is `plain`, with nothing between its words."""
    given = pl.Series(list(names), dtype=pl.String)
    # As in `Ann Lee <ann@lab.org>`, `Ann Lee (MSc)` or `ann.lee+birds@lab.org`.
    parts = (r"([^\s<(]+@[^\s>)]+)", r"([^\s<(+]+)\S*@\S+\.", r"^([^<(]+)[<(]")
    given = pl.concat([given, *(given.str.extract(part).drop_nulls() for part in parts)])
    found = set(plain(given).str.replace_all(BETWEEN, ""))
    spaced = given.filter(~given.str.contains("[@<(]")).str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    for own in words(spaced.str.replace(r"[\W_]*\d{1,4}$", "")).to_list():
        if 1 < len(own) <= _MOST_WORDS and "".join(own).isalpha() and _COMMON.isdisjoint(own):
            first, last = own[0], own[-1]
            found.update(own, ("".join(own), first + last, last + first))
            for initial, word in ((first[0], last), (last[0], first)):
                found.update((initial + word, word + initial) if len(word) > 3 else ())
    return {form for form in found - _COMMON - _PARTICLES if _TELLING.search(form)}
