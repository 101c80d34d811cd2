"""Keep a spreadsheet from running a text cell as a formula, and get the text back."""

import polars as pl

# Text that already looks escaped gains an apostrophe too, which makes the escape reversible.
_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"


def escape(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^({_FORMULA})", "'${1}")


def unescape(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^'({_FORMULA})", "${1}")
