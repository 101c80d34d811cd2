"""Takes annotators' names out of other names, such as the clip `alice_smith/0042.wav`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import polars as pl

_WORD = re.compile(r"[^\W_]+")
# `17`, `NA` or `u12` in a clip's name is hardly a person.
_TELLING = re.compile(r"[a-z]{3}|^(?=.*[a-z]).{8}|[^\x00-\x7f].|.[^\x00-\x7f]")
_BETWEEN = r"[^\p{L}\p{N}]+"


class Mentions:
    """A name counts in any letter case, with or without accents, and with anything between its words."""

    def __init__(self, names: Iterable[str], tags: Sequence[str], secret: bytes) -> None:
        given = pl.Series(list(names), dtype=pl.String)
        given = pl.concat([given, given.str.extract(r"^(.+)@\S+\.\S+$").drop_nulls()])
        # An annotator called Robin does not make every robin a mention.
        sounds = {word for tag in _plain(pl.Series(tags, dtype=pl.String)) for word in _WORD.findall(tag)}
        joined = set(_plain(given).str.replace_all(_BETWEEN, ""))
        self._names = [name for name in joined - sounds if _TELLING.search(name)]
        self._secret = secret
        self.changed: set[str] = set()

    def hide(self, texts: pl.Series) -> pl.Series:
        """Each spelling becomes its own `person-1a2b3c4d`, so that names stay distinct."""
        distinct = texts.drop_nulls().unique()
        if not (self._names and len(distinct)):
            return texts
        joined = _plain(distinct).str.replace_all(_BETWEEN, "")
        suspect = joined.str.contains_any(self._names)
        found = joined.filter(suspect).str.extract_many(self._names, overlapping=True)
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


def _plain(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()


class _Signs(dict[str, str]):
    def __missing__(self, character: str) -> str:
        self[character] = _plain(pl.Series([character])).str.replace_all(_BETWEEN, "").item()
        return self[character]


_SIGNS = _Signs()


def _is_edge(text: str, place: int) -> bool:
    """`ann` is in `ann_2`, `Ann2` and `byAnn`, but not in `channel`. Some scripts leave no gaps."""
    before, after = text[max(place - 1, 0) : place], text[place : place + 1]
    if before.isdigit() and after.isdigit():
        return False
    cased = all(each.islower() or each.isupper() for each in (before, after))
    return not cased or (before.islower() and after.isupper())
