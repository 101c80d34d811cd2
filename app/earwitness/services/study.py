"""An experiment's results, in the shape of the "aggregate or separate" study."""

from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

from earwitness.choices import Reference
from earwitness.services.paging import Item

REFERENCES = get_args(Reference)
SCORES = [f"{mean}_{score}" for mean in ("macro", "micro") for score in ("precision", "recall", "f1")]
COLUMNS = [
    "backbone",
    "setup",
    "model",
    "reference",
    "clips",
    *SCORES,
    "map",
    "map_low",
    "map_high",
    "accuracy",
]


class Cell(NamedTuple):
    backbone: str
    setup: str
    model: int
    metrics: dict[str, Any]


def table(cells: Sequence[Cell], split: str) -> list[Item]:
    """Return a row per reference and model."""
    return [
        {
            "backbone": cell.backbone,
            "setup": cell.setup,
            "model": cell.model,
            "reference": reference,
            "clips": scores["clips"],
            **{name: scores[mean][score] for name in SCORES for mean, score in [name.split("_")]},
            "map": scores["map"]["value"],
            "map_low": scores["map"]["low"],
            "map_high": scores["map"]["high"],
            "accuracy": scores.get("accuracy"),
        }
        for reference in REFERENCES
        for cell in cells
        if (scores := cell.metrics.get(split, {}).get(reference))
    ]


def per_tag_f1(cells: Sequence[Cell], reference: str) -> Item:
    """Return each model's test F1 per tag, commonest tag first."""
    scored = [
        (cell, scores["tags"]) for cell in cells if (scores := cell.metrics.get("test", {}).get(reference))
    ]
    sizes = {tag: figures["positives"] for tag, figures in scored[0][1].items()} if scored else {}
    tags = sorted(sizes, key=lambda tag: -sizes[tag])
    return {
        "reference": reference,
        "tags": tags,
        "positives": [sizes[tag] for tag in tags],
        "series": [
            {"backbone": cell.backbone, "setup": cell.setup, "f1": [by_tag[tag]["f1"] for tag in tags]}
            for cell, by_tag in scored
        ],
    }
