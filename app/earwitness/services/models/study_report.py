"""An experiment's tables as CSV and Markdown, and its per-tag F1 figure as SVG."""

import re
import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import Final
from xml.etree.ElementTree import Element, SubElement, tostring

import polars as pl

from earwitness import replies
from earwitness.choices import StudyTable
from earwitness.formats.exports.file_types import TABLES
from earwitness.printable import printable
from earwitness.services.models import headline

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    "baseline": "#999999",
    "raw": "#e69f00",
    "weighted": "#56b4e9",
    "crowd": "#009e73",
    "joint": "#0072b2",
}
SCORES: Final = ("macro_precision", "macro_recall", "macro_f1", "micro_precision", "micro_recall", "micro_f1")
BAR, PANEL, GAP, TOP, LONGEST_LABEL = 9, 260, 36, 78, 32
LETTER, LINE = 7, 16  # the room that text takes


def as_csv(experiment: replies.Experiment, table: StudyTable) -> bytes:
    if table == "per_tag_f1":
        found = experiment[table]
        scores = {f"{series['backbone']} {series['setup']}": series["f1"] for series in found["series"]}
        frame = pl.DataFrame({"tag": found["tags"], "positives": found["positives"], **scores}, strict=False)
    else:
        frame = pl.DataFrame(
            experiment[table], schema=list(replies.Result.__annotations__), infer_schema_length=None
        )
    return b"".join(TABLES["csv"].write([frame]))


def as_markdown(experiment: replies.Experiment) -> str:
    means = [f"{mean} {score}" for mean in ("Macro", "Micro") for score in ("P", "R", "F1")]
    header = ["Backbone", "Setup", *means, "mAP (95%)"]
    sections = [f"{_as_text(warning)}\n" for warning in experiment["headline"]["warnings"]]
    for title, table in (
        ("Test clips", experiment["results"]),
        ("Training clips", experiment["training_set"]),
    ):
        for reference, group in groupby(table, key=lambda row: row["reference"]):
            rows = list(group)
            body = [[r["backbone"], r["setup"], *(_percent(r[s]) for s in SCORES), _map(r)] for r in rows]
            few = "" if all(row["enough_clips"] for row in rows) else ", too few to tell"
            size = f"Clips: {min(row['clips'] for row in rows):,}{few}."
            sections.append(_section(f"{title}, against {headline.NAMES[reference]}", [size], header, body))
    figure = experiment["per_tag_f1"]
    header = ["Tag", "Positives", *(f"{series['backbone']} {series['setup']}" for series in figure["series"])]
    body = [
        [_as_text(tag), str(size), *(_percent(s["f1"][i]) for s in figure["series"])]
        for i, (tag, size) in enumerate(zip(figure["tags"], figure["positives"], strict=True))
    ]
    own = [_as_text(each) for each in figure["warnings"] if each not in experiment["headline"]["warnings"]]
    return "\n".join([*sections, _section(_figure_title(figure), own, header, body)])


def as_svg(figure: replies.PerTagF1) -> str:
    """Draw a panel per backbone, a row per tag and a bar per setup."""
    panels = [(name, list(series)) for name, series in groupby(figure["series"], key=lambda s: s["backbone"])]
    setups = list(dict.fromkeys(series["setup"] for series in figure["series"]))
    labels = [
        f"{tag if len(tag) <= LONGEST_LABEL else tag[: LONGEST_LABEL - 1] + '…'} ({size})"
        for tag, size in zip(map(printable, figure["tags"]), figure["positives"], strict=True)
    ]
    left, row_height = 24 + LETTER * max(map(len, labels), default=0), BAR * len(setups) + 10
    width, bottom = max(left + len(panels) * (PANEL + GAP), 560), TOP + row_height * len(labels)
    notes = [line for each in figure["warnings"] for line in textwrap.wrap(printable(each), width // LETTER)]
    height = bottom + 28 + LINE * len(notes)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}", role="img")
    svg.attrib.update({"width": str(width), "font-family": "sans-serif", "font-size": "12"})
    _add(svg, "title", _figure_title(figure))
    _add(svg, "rect", width="100%", height="100%", fill="white")
    _add(svg, "text", _figure_title(figure), x=12, y=20, font_weight="bold")
    for index, line in enumerate(notes):
        _add(svg, "text", line, x=12, y=bottom + 36 + LINE * index)
    for index, setup in enumerate(setups):
        _add(svg, "rect", x=12 + 96 * index, y=32, width=11, height=11, fill=COLOURS[setup])
        _add(svg, "text", setup, x=28 + 96 * index, y=42)
    for row, label in enumerate(labels):
        _add(svg, "text", label, x=left - 8, y=TOP + (row + 0.5) * row_height + 4, text_anchor="end")
    for index, (backbone, all_series) in enumerate(panels):
        x = left + index * (PANEL + GAP)
        _add(svg, "text", backbone, x=x, y=TOP - 8, font_weight="bold")
        for tick in (0, 0.25, 0.5, 0.75, 1):
            _add(svg, "line", x1=x + tick * PANEL, x2=x + tick * PANEL, y1=TOP, y2=bottom, stroke="#dddddd")
            _add(svg, "text", f"{tick:g}", x=x + tick * PANEL, y=bottom + 16, text_anchor="middle")
        for series in all_series:
            for row, f1 in enumerate(series["f1"]):
                y = TOP + row * row_height + 5 + BAR * setups.index(series["setup"])
                if f1 is None:
                    _add(svg, "text", "undefined", x=x + 3, y=y + BAR - 1, font_size=8, fill="#666666")
                else:
                    colour = COLOURS[series["setup"]]
                    _add(svg, "rect", x=x, y=y, width=max(f1 * PANEL, 1), height=BAR - 1, fill=colour)
    return tostring(svg, encoding="unicode")


def _add(parent: Element, shape: str, text: str | None = None, **attributes: str | float) -> None:
    values = {name.replace("_", "-"): v if isinstance(v, str) else f"{v:g}" for name, v in attributes.items()}
    SubElement(parent, shape, values).text = text


def _figure_title(figure: replies.PerTagF1) -> str:
    return f"F1 per tag on the test clips, against {headline.NAMES[figure['reference']]}"


def _as_text(text: str) -> str:
    """Escape all punctuation but a stop, comma or colon before a space, which means nothing to Markdown."""
    return re.sub(r"(?![.,:](?: |$))([!-/:-@\[-`{-~])", r"\\\1", printable(text))


def _section(title: str, notes: Sequence[str], header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}", "", *(f"{note}\n" for note in notes), *lines, ""])


def _percent(value: float | None) -> str:
    return "undefined" if value is None else f"{100 * value:.1f}"


def _map(row: replies.Result) -> str:
    if row["map"] is None:
        return "undefined"
    interval = "" if row["map_low"] is None else f" ({row['map_low']:.2f} to {row['map_high']:.2f})"
    return f"{row['map']:.2f}{interval}"
