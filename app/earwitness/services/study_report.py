"""An experiment's tables as CSV and Markdown, and its per-tag F1 figure as SVG."""

import re
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, tostring

import polars as pl

from earwitness.formats.spreadsheet import escape
from earwitness.services import study
from earwitness.services.paging import Item

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {
    "baseline": "#999999",
    "raw": "#e69f00",
    "weighted": "#56b4e9",
    "crowd": "#009e73",
    "joint": "#0072b2",
}
REFERENCE_NAMES = {"mace": "MACE labels", "majority": "majority vote", "gold": "gold"}
BAR, PANEL, GAP, TOP, LONGEST_LABEL = 9, 260, 36, 78, 32


def as_csv(experiment: Item, table: str) -> str:
    if table != "per_tag_f1":
        return pl.DataFrame(experiment[table], schema=study.COLUMNS, infer_schema_length=None).write_csv()
    figure = experiment[table]
    columns = {f"{series['backbone']} {series['setup']}": series["f1"] for series in figure["series"]}
    frame = pl.DataFrame({"tag": figure["tags"], "positives": figure["positives"], **columns}, strict=False)
    return frame.with_columns(escape(pl.col("tag").cast(pl.String)).alias("tag")).write_csv()


def as_markdown(experiment: Item) -> str:
    header = [
        "Backbone",
        "Setup",
        "Macro P",
        "Macro R",
        "Macro F1",
        "Micro P",
        "Micro R",
        "Micro F1",
        "mAP (95%)",
    ]
    sections = []
    for table, title in (("results", "Test clips"), ("training_set", "Training clips")):
        for reference, rows in groupby(experiment[table], key=lambda row: row["reference"]):
            body = [
                [r["backbone"], r["setup"], *(_percent(r[s]) for s in study.SCORES), _map(r)] for r in rows
            ]
            sections.append(_section(f"{title}, against {REFERENCE_NAMES[reference]}", header, body))
    figure = experiment["per_tag_f1"]
    header = ["Tag", "Positives", *(f"{series['backbone']} {series['setup']}" for series in figure["series"])]
    body = [
        [
            re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", tag),
            str(size),
            *(_percent(s["f1"][i]) for s in figure["series"]),
        ]
        for i, (tag, size) in enumerate(zip(figure["tags"], figure["positives"], strict=True))
    ]
    return "\n".join([*sections, _section(_figure_title(figure), header, body)])


def as_svg(figure: Item) -> str:
    """Draw a panel per backbone, a row per tag and a bar per setup."""
    panels = [(name, list(series)) for name, series in groupby(figure["series"], key=lambda s: s["backbone"])]
    setups = list(dict.fromkeys(series["setup"] for series in figure["series"]))
    labels = [
        f"{tag if len(tag) <= LONGEST_LABEL else tag[: LONGEST_LABEL - 1] + '…'} ({size})"
        for tag, size in zip(figure["tags"], figure["positives"], strict=True)
    ]
    left, row_height = 24 + 7 * max(map(len, labels), default=0), BAR * len(setups) + 10
    width, bottom = max(left + len(panels) * (PANEL + GAP), 560), TOP + row_height * len(labels)
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {bottom + 28}", role="img")
    svg.attrib.update({"width": str(width), "font-family": "sans-serif", "font-size": "12"})
    _add(svg, "title", _figure_title(figure))
    _add(svg, "rect", width="100%", height="100%", fill="white")
    _add(svg, "text", _figure_title(figure), x=12, y=20, font_weight="bold")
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
                    _add(
                        svg,
                        "rect",
                        x=x,
                        y=y,
                        width=max(f1 * PANEL, 1),
                        height=BAR - 1,
                        fill=COLOURS[series["setup"]],
                    )
    return tostring(svg, encoding="unicode")


def _add(parent: Element, shape: str, text: str | None = None, **attributes: str | float) -> None:
    values = {name.replace("_", "-"): v if isinstance(v, str) else f"{v:g}" for name, v in attributes.items()}
    SubElement(parent, shape, values).text = text


def _figure_title(figure: Item) -> str:
    return f"F1 per tag on the test clips, against {REFERENCE_NAMES[figure['reference']]}"


def _section(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}", "", *lines, ""])


def _percent(value: float | None) -> str:
    return "undefined" if value is None else f"{100 * value:.1f}"


def _map(row: Item) -> str:
    if row["map"] is None:
        return "undefined"
    interval = "" if row["map_low"] is None else f" ({row['map_low']:.2f} to {row['map_high']:.2f})"
    return f"{row['map']:.2f}{interval}"
