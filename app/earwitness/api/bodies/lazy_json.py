"""Reads a JSON body a window at a time, and a long array only as far as it is asked for.

So what follows a bad item is never built, and other threads get their turn between windows.
"""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from earwitness.errors import InvalidInput

WINDOW = 2**16
MAX_DEPTH = 8
MAX_FIELDS = 100
_TOO_DEEP = "The JSON is nested more deeply than any call takes."
_SPACE = re.compile(r"[ \t\n\r]*")
_KEY = re.compile(r'[ \t\n\r]*("(?:[^"\\]|\\.)*+")[ \t\n\r]*:')
_IS_MARK = bytes(byte in b'"[]{},' for byte in range(256))
_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)

Span = tuple[int, int]


def check_fields(count: int) -> None:
    if count > MAX_FIELDS:
        raise InvalidInput(f"No call takes over {MAX_FIELDS} different fields. /docs lists each call's.")


class Document:
    def __init__(self, body: bytes) -> None:
        self.failure: Exception | None = None  # of an array, since pydantic keeps only the text of that
        try:
            self._text = body.decode(json.detect_encoding(body), "surrogatepass")
        except UnicodeError:
            raise InvalidInput("The body is not valid JSON, because it is not UTF-8.") from None

    def value(self, start: int = 0, stop: int | None = None) -> Any:
        """A long array comes as an `Array`, whose faults show only when it is iterated."""
        stop = len(self._text) if stop is None else stop
        start = self._skip(start)
        opening = self._text[start : start + 1]
        if stop - start <= WINDOW or opening not in ("[", "{"):
            return self._parse(start, stop)
        cuts = self._cuts(start, stop)
        if self._text[cuts[-1]] != {"[": "]", "{": "}"}[opening]:
            raise _invalid("Expecting ',' delimiter", cuts[-1])
        if (rest := self._skip(cuts[-1] + 1)) < stop:
            raise _invalid("Extra data", rest)
        spans = [(before + 1, after) for before, after in pairwise(cuts)]
        if blank := [last for first, last in spans if self._skip(first) == last]:
            if len(spans) > 1:
                raise _invalid("Expecting value", blank[0])
            spans = []
        return Array(self, spans) if opening == "[" else self._object(spans)

    def items(self, start: int, stop: int) -> list[Any]:
        return self._parse(start, stop, "[]") if stop - start <= WINDOW else [self.value(start, stop)]

    def _object(self, spans: list[Span]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for start, stop in spans:
            if stop - start <= WINDOW:
                fields.update(self._parse(start, stop, "{}"))
            elif key := _KEY.match(self._text, start, stop):
                fields[self._parse(*key.span(1))] = self.value(key.end(), stop)
            else:
                raise _invalid("Expecting a name in double quotes and a colon", start)
            check_fields(len(fields))
        return fields

    def _cuts(self, start: int, stop: int) -> list[int]:
        """Return where a container's brackets are, and its own first and last comma in each window.

        What lies between two cuts is thus no longer than a window, or is one member.
        """
        cuts, depth, quoted = [start], 0, False
        while start < stop:
            window = self._text[start : min(start + WINDOW, stop)].encode("ascii", "replace")
            window = window.replace(b"\\\\", b"__").replace(b'\\"', b"__")
            places = np.flatnonzero(np.frombuffer(window.translate(_IS_MARK), np.bool_))
            marks = np.frombuffer(window, np.uint8)[places]
            in_string = np.logical_xor.accumulate(marks == ord('"')) ^ quoted
            depths = depth + np.cumsum(_STEP[marks] * ~in_string, dtype=np.int32)
            if len(places):
                depth, quoted = int(depths[-1]), bool(in_string[-1])
                if depths.max() > MAX_DEPTH:
                    raise InvalidInput(_TOO_DEEP)
            ends = places[depths == 0]
            commas = places[(marks == ord(",")) & (depths == 1) & ~in_string]
            commas = commas[commas < ends[0]] if len(ends) else commas
            cuts += [start + int(place) for place in sorted({*commas[:1], *commas[-1:]})]
            if len(ends):
                return [*cuts, start + int(ends[0])]
            start += len(window) + window.endswith(b"\\")  # past an escape that the window splits
        raise _invalid("A bracket or a string is left open", stop)

    def _parse(self, start: int, stop: int, brackets: str = "") -> Any:
        try:
            return json.loads(brackets[:1] + self._text[start:stop] + brackets[1:])
        except json.JSONDecodeError as error:
            raise _invalid(error.msg, start + error.pos - len(brackets[:1])) from None
        except RecursionError:
            raise InvalidInput(_TOO_DEEP) from None
        except ValueError:
            raise InvalidInput("A number has thousands of digits. Send a name as text.") from None

    def _skip(self, start: int) -> int:
        space = _SPACE.match(self._text, start)
        assert space
        return space.end()


class Array:
    def __init__(self, document: Document, spans: list[Span]) -> None:
        self._document, self._spans = document, spans

    def __iter__(self) -> Iterator[Any]:
        try:
            for span in self._spans:
                yield from self._document.items(*span)
        except Exception as error:
            self._document.failure = error
            raise


def _invalid(cause: str, place: int) -> InvalidInput:
    return InvalidInput(f"The body is not valid JSON: {cause.removesuffix(' at')} at character {place}.")
