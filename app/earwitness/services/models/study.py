"""An experiment's results, in the shape of the "aggregate or separate" study."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from earwitness import replies
from earwitness.choices import Reference, Setup, Split
from earwitness.services.models import headline

REFERENCES: tuple[Reference, ...] = get_args(Reference)


class Cell(NamedTuple):
    backbone: str
    setup: Setup
    model: int
    metrics: replies.AllMetrics


def report(cells: Sequence[Cell], reference: Reference | None, use_gold: bool) -> replies.Study:
    """`reference` is for the F1 per tag, and is by default the headline's."""
    tested = _shared(cells, "test")
    first = headline.leading(tested)
    reference = reference or first
    overruled = _shared(cells, "train").get("gold") if use_gold else None

    def warnings(reference: Reference) -> list[str]:
        found = headline.warnings(tested, reference) if cells else []
        if overruled:
            found.append(
                f"Gold overruled the votes on {overruled['clips']:,} of the training clips, which hides how "
                "the setups differ. Run the experiment without use_gold to compare them."
            )
        return found

    return {
        "headline": headline.lead(tested) | {"warnings": warnings(first)},
        "results": _table(cells, "test", first),
        "training_set": _table(cells, "train", first),
        "per_tag_f1": _per_tag_f1(cells, reference, warnings(reference)),
    }


def _shared(cells: Sequence[Cell], split: Split) -> headline.Tested:
    """Per reference that every model has, the scores of the one with the fewest clips."""
    scored = [cell.metrics.get(split, {}) for cell in cells]
    return {
        reference: min((each[reference] for each in scored), key=lambda scores: scores["clips"])
        for reference in REFERENCES
        if scored and all(reference in each for each in scored)
    }


def _table(cells: Sequence[Cell], split: Split, first: Reference) -> list[replies.Result]:
    """Return a row per reference and model."""
    return [
        {
            "backbone": cell.backbone,
            "setup": cell.setup,
            "model": cell.model,
            "reference": reference,
            "clips": scores["clips"],
            "macro_precision": scores["macro"]["precision"],
            "macro_recall": scores["macro"]["recall"],
            "macro_f1": scores["macro"]["f1"],
            "micro_precision": scores["micro"]["precision"],
            "micro_recall": scores["micro"]["recall"],
            "micro_f1": scores["micro"]["f1"],
            "map": scores["map"]["value"],
            "map_low": scores["map"]["low"],
            "map_high": scores["map"]["high"],
            "accuracy": scores.get("accuracy"),
            "enough_clips": headline.enough(scores),
        }
        for reference in dict.fromkeys([first, *REFERENCES])
        for cell in cells
        if (scores := cell.metrics.get(split, {}).get(reference))
    ]


def _per_tag_f1(cells: Sequence[Cell], reference: Reference, warnings: list[str]) -> replies.PerTagF1:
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
        "warnings": warnings,
    }
