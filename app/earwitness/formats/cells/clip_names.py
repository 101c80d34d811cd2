"""From where a tool found the audio to the clip's name."""

import base64
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import parse_qsl, unquote

import numpy as np
import polars as pl

from earwitness import segments
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import CLIP, by_key, header_key, listing, named
from earwitness.formats.cells.table import Column
from earwitness.formats.containers.contents import Rows
from earwitness.names import AUDIO_EXTENSION

_URL = r"^(?:[A-Za-z][A-Za-z0-9+.-]+://|/data/upload/|/(?:data|storage-data|tasks|projects)/[^?]*/\?)"
UPLOAD = re.compile(r"(?:^|/)upload/(?:(?P<project>\d+)/)?[0-9a-f]{8}-(?P<name>[^/]+)$")
# These differ between two links to one file.
_SIGNING = re.compile(
    r"x-amz-.*|x-goog-.*|awsaccesskeyid|googleaccessid|key-pair-id|policy|signature|expires|token"
    r"|sig|s[eprstv]|spr|srt|sk[a-z]{1,3}",
    re.IGNORECASE,
)
AUDIO = re.compile(rf"(?i){AUDIO_EXTENSION}($|[?#])")


def cut_urls(clips: Column, rows: Rows, folders: int, join: bool = False) -> Column:
    """Cut each URL to its file name, unless that would merge two recordings and `join` does not allow it."""
    urls = np.flatnonzero(clips.values.str.contains(_URL).to_numpy())
    if len(urls) == 0:
        return clips
    cuts = zip(*(_cut(url, folders) for url in clips.values.gather(urls)), strict=True)
    names, recordings, sources = (clips.values.clone().scatter(urls, texts) for texts in cuts)
    frame = pl.DataFrame(
        {"text": clips.values, "name": recordings, "source": sources, "row": rows[clips.first_rows]}
    )
    distinct = frame.sort("row").unique("source", keep="first", maintain_order=True)
    clashes = distinct.filter(pl.col("name").is_duplicated())
    if len(clashes) and not join:
        one, other = clashes.filter(pl.col("name") == clashes["name"][0]).head(2).rows(named=True)
        raise InvalidInput(
            f"{one['text'][:300]!r} (row {one['row']}) and {other['text'][:300]!r} (row {other['row']}) "
            f"would both become the clip {one['name'][:100]!r}. If they are one recording, set "
            f"`join_namesakes`. If not, {_how_to_part(one['text'], other['text'], folders)}."
        )
    return clips.renamed(names)


def _how_to_part(one: str, other: str, folders: int) -> str:
    for more in range(folders + 1, min(max(one.count("/"), other.count("/")), 20) + 1):
        if len({_cut(text, more)[1] if re.match(_URL, text) else text for text in (one, other)}) > 1:
            return f"set `url_folders` to {more} to keep that many folders in each name"
    if one.partition("#")[0] == other.partition("#")[0]:
        return "give each part its end too, as in a.wav#t=10,20"
    return "set `clip_column` to a column that tells them apart, as `url_folders` cannot"


def _cut(url: str, folders: int) -> tuple[str, str, str]:
    """Return a URL's clip name, its recording's name, and what identifies that recording."""
    url, span = segments.split(url)
    address, query = url, {}
    if not url.startswith(("s3:", "gs:", "azure-blob:")):  # A bucket's keys are not URL-encoded.
        address, _, fragment = url.partition("#")
        address, _, tail = address.partition("?")
        address, query = unquote(address), dict(parse_qsl(tail)) if tail else {}
        if fragment.startswith("t="):  # a start with no end
            query["#"] = fragment
    if address.endswith("/"):  # Label Studio serves local and cloud files through a query.
        with suppress(KeyError, ValueError):
            address = query.pop("d", "") or query.pop("filepath", "") or _decoded(query.pop("fileuri"))
    if not folders and "upload/" in address and (upload := UPLOAD.search(address)):
        name = upload["name"].strip()
    else:
        name = "/".join(address.split("://")[-1].split("/")[-1 - folders :]).strip()
    identity = sorted(item for item in query.items() if not _SIGNING.fullmatch(item[0])) if query else []
    source = f"{address.removeprefix('https:').removeprefix('http:')} {identity}"
    return segments.name_of(name, *span) if span else name, name, source


def without_address(text: str) -> str:
    """Two links to one file, or two uploads of it, differ in all but this."""
    return _cut(text, 0)[0] if re.match(_URL, text) else text


def _decoded(text: str) -> str:
    return base64.urlsafe_b64decode(text).decode()


def clip_fields(fields: Mapping[str, str], chosen: str | None) -> list[str]:
    """Say which of a task's own fields name the clip, given a value of each."""
    return chosen_columns(list(fields), chosen) if chosen else [_likely_field(fields)]


def chosen_columns(names: Sequence[str], chosen: str) -> list[str]:
    """`site/file` chooses two."""
    parts = [chosen] if header_key(chosen) in by_key(names) else chosen.split("/")
    return [named(names, part, "clip_column") for part in parts]


def _likely_field(fields: Mapping[str, str]) -> str:
    if len(fields) == 1:
        return next(iter(fields))
    if {"clip", "assignee"} <= fields.keys():  # A task from our plan, whose audio may have another name.
        return "clip"
    audio = [key for key, value in fields.items() if AUDIO.search(value)]
    bare = {re.sub(r"(?i)^input\.", "", key): key for key in audio or fields}
    found = [bare[key] for key in CLIP.matches(bare) or bare]
    if len({fields[key] for key in found}) != 1:
        raise InvalidInput(f"It is not clear which of {listing(fields)} names the clip. Set `clip_column`.")
    return found[0]


def with_extension(names: Column, extension: str) -> Column:
    suffix = "." + extension.removeprefix(".")
    has_it = names.values.str.to_lowercase().str.ends_with(suffix.lower())
    return names.renamed(names.values.zip_with(has_it, names.values + suffix))
