"""Have a spreadsheet show a CSV file's text as it is: not run as a formula, and not in another encoding."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from tempfile import SpooledTemporaryFile

import polars as pl

_BLOCK_BYTES = 2**20
# Text that already looks escaped gains an apostrophe too, which makes the escape reversible.
_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"


def escape(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^({_FORMULA})", "'${1}")


def unescape(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def marked(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Excel reads UTF-8 only after a byte order mark. ASCII gets none, because some programs trip on it."""
    with SpooledTemporaryFile(_BLOCK_BYTES) as start:
        for block in blocks:
            start.write(block)
            if not block.isascii():
                yield BOM_UTF8
                break
        start.seek(0)
        yield from iter(partial(start.read, _BLOCK_BYTES), b"")
    yield from blocks
