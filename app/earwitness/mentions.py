"""Takes annotators' names out of other names, such as the clip `alice_smith/0042.wav`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b

import polars as pl

from earwitness import name_forms
from earwitness.name_forms import BETWEEN, plain

_LONGEST_RUN = 4  # words that are tried together as a deleted annotator's name


class Mentions:
    """A name counts in any letter case, with or without accents, and with anything between its words.

    Deleted annotators' names are not known. `deleted` returns those of some forms that were theirs.
    """

    def __init__(
        self,
        names: Iterable[str],
        tags: Sequence[str],
        secret: bytes,
        deleted: Callable[[Iterable[str]], Iterable[str]] | None = None,
    ) -> None:
        given, heard = (
            pl.Series(list(names), dtype=pl.String),
            name_forms.words(pl.Series(tags, dtype=pl.String)),
        )
        # Robin or `barn_owl` does not make every such bird a mention. A name with a space may be a speaker's.
        spaced = set(plain(given.filter(given.str.contains(" "))).str.replace_all(BETWEEN, ""))
        self._sounds = {word for tag in heard.to_list() for word in tag} | set(heard.list.join("")) - spaced
        self._names, self._secret, self._deleted = name_forms.of(given) - self._sounds, secret, deleted
        self.changed: dict[str, str] = {}

    def hide(self, texts: pl.Series) -> pl.Series:
        """Each spelling becomes its own `person-1a2b3c4d`, so that names stay distinct."""
        distinct = texts.drop_nulls().unique()
        if self._deleted:
            self._names |= set(self._deleted(_runs(distinct))) - self._sounds
        if not (self._names and len(distinct)):
            return texts
        joined, names = plain(distinct).str.replace_all(BETWEEN, ""), list(self._names)
        suspect = joined.str.contains_any(names)
        found = joined.filter(suspect).str.extract_many(names, overlapping=True)
        pairs = zip(distinct.filter(suspect), found.to_list(), strict=True)
        changes = {text: new for text, names in pairs if (new := self._hidden(text, names)) != text}
        self.changed.update(changes)
        return texts.replace(changes) if changes else texts

    def _hidden(self, text: str, names: list[str]) -> str:
        places = [(place, sign) for place, each in enumerate(text) for sign in _SIGNS[each]]
        joined, ends = "".join(sign for _, sign in places), defaultdict[int, int](int)
        for name in set(names):
            for match in re.finditer(f"(?={re.escape(name)})", joined):
                start, end = places[match.start()][0], places[match.start() + len(name) - 1][0] + 1
                if _is_edge(text, start) and _is_edge(text, end):
                    ends[start] = max(ends[start], end)
        hidden, done = "", 0
        for start, end in sorted(ends.items()):
            if start >= done:
                code = blake2b(text[start:end].encode(), digest_size=4, key=self._secret).hexdigest()
                hidden += f"{text[done:start]}person-{code}"
            done = max(done, end)
        return hidden + text[done:]


def _runs(texts: pl.Series) -> Iterator[str]:
    """Every few words in a row, joined. `byAnn7` is one word, and also two of letters."""
    spaced = plain(texts.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")).str.extract_all(r"\p{L}+|\p{N}+")
    for pieces, wanted in ((name_forms.words(texts), r"\p{L}"), (spaced, r"^\p{L}+$")):
        table = pieces.to_frame("word").with_row_index("text").explode("word", empty_as_null=False)
        run = pl.col("word")
        for step in range(1, _LONGEST_RUN + 1):
            yield from table.select(run.filter(run.str.contains(wanted)).unique()).to_series()
            run += pl.when(pl.col("text").shift(-step) == pl.col("text")).then(pl.col("word").shift(-step))


class _Signs(dict[str, str]):
    def __missing__(self, character: str) -> str:
        self[character] = plain(pl.Series([character])).str.replace_all(BETWEEN, "").item()
        return self[character]


_SIGNS = _Signs()


def _is_edge(text: str, place: int) -> bool:
    """`ann` is in `ann_2`, `Ann2` and `byAnn`, but not in `channel`. Some scripts leave no gaps."""
    before, after = text[max(place - 1, 0) : place], text[place : place + 1]
    if before.isdigit() and after.isdigit():
        return False
    cased = all(each.islower() or each.isupper() for each in (before, after))
    return not cased or (before.islower() and after.isupper())
