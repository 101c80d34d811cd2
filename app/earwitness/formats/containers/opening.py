"""Tell a file's container from its content. A container's library is imported when it is met."""

import io
import re
from dataclasses import replace

from bs4.dammit import UnicodeDammit

from earwitness.errors import InvalidInput
from earwitness.formats.containers.contents import Contents
from earwitness.formats.containers.delimited import open_delimited
from earwitness.formats.containers.json_text import open_document, open_json
from earwitness.formats.limits import MAX_BYTES, check_limit
from earwitness.formats.options import ReadOptions

_JSON = re.compile(rb'\s*(\{\s*["}]|\[\s*[\[\]{])')
_YAML_START = re.compile(rb"""(\s*+#.*+)*+\s*+(---|%YAML|- |["']?\w[\w -]{0,80}["']? *:\s)""")
_MATS_KEY = re.compile(rb"""^[ -]*+["']?(files|filename)["']? *:(\s+[^\s,;]|\s*$)""", re.MULTILINE)
_OTHER_FILES = {
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook. Save it as xlsx or CSV",
}


def open_file(data: bytes, options: ReadOptions, suffix: str = "") -> Contents:
    check_limit(len(data), MAX_BYTES, "bytes")
    if not data and suffix.lower() == ".jsonl":  # Only here is an empty table an empty file.
        return Contents("jsonl")
    if data.startswith(b"PAR1"):
        from earwitness.formats.containers.parquet import open_parquet

        return open_parquet(data)
    if data.startswith(b"PK\x03\x04"):
        from earwitness.formats.containers.workbook import open_workbook

        return open_workbook(data, options)
    for magic, cause in _OTHER_FILES.items():
        if data.startswith(magic):
            raise InvalidInput(f"The file is {cause}.")

    text, encoding = utf8_lines(data, options.encoding)
    if text.isspace():
        raise InvalidInput("The file is empty. Check that it is the right one.")
    if _JSON.match(text):
        source = open_json(text)
    elif options.format == "mats" or _is_yaml(text[:20_000]):
        from earwitness.formats.containers.yaml_text import parse_yaml

        source = open_document("yaml", parse_yaml(text))
    else:
        source = open_delimited(text, options)
    return replace(source, encoding=encoding)


def is_text(data: bytes) -> bool:
    return not data.startswith((b"PAR1", b"PK\x03\x04", *_OTHER_FILES))


def _is_yaml(start: bytes) -> bool:
    return bool(_YAML_START.match(start) and _MATS_KEY.search(start) and b"annotations" in start)


def utf8_lines(data: bytes, encoding: str | None) -> tuple[bytes, str | None]:
    """Return the text as UTF-8 with a line feed after every line, and the encoding that it had."""
    decoded = UnicodeDammit(
        data or b"\n", user_encodings=[encoding] if encoding else ["utf-8", "windows-1252"]
    )
    text = decoded.unicode_markup or ""
    if decoded.contains_replacement_characters or "\0" in text:
        raise InvalidInput(
            "The file is not xlsx, Parquet or readable text. If it is text, save it as UTF-8, "
            "or set `encoding`, for example to cp1250 or utf-16-le."
        )
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    lines = newlines.decode(text, final=True).encode(errors="replace")
    if not lines.endswith(b"\n"):
        lines += b"\n"
    return (data if lines == data else lines), decoded.original_encoding  # one copy of a large clean file
