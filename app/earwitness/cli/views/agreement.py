"""How far the annotators agree."""

from collections.abc import Iterable, Sequence

from earwitness import replies
from earwitness.cli.terminal import Cell, count, figure, say, table

HEADERS = ("Clips", "Raw", "Alpha", "Kappa", "AC1")


def crowd(found: replies.CrowdAgreement, limit: int | None) -> None:
    rows = [("(overall)", found["overall"]), *found["tags"].items()]
    table(("Tag", *HEADERS), ((tag, *_cells(row)) for tag, row in rows))
    _legend("Fleiss's", (row for _, row in rows))
    if any("events" in row for row in found["tags"].values()):
        say("These compare ticks on whole clips. `earwitness consensus` shows the agreement in time.", "dim")
    if confusions := found["confusions"]:
        say()
        table(
            ("Tag", "Taken for", "Times", "Of", "Share", "By chance"),
            (
                (
                    row["tag"],
                    row["taken_for"],
                    row["count"],
                    row["of"],
                    f"{row['share']:.1%}",
                    row["expected"],
                )
                for row in confusions[:limit]
            ),
        )
        if limit and len(confusions) > limit:
            say(f"These are the first {limit:,} of {len(confusions):,}. For all, pass --limit 0.", "dim")


def pairs(found: Sequence[replies.Pair], limit: int | None) -> None:
    if not found:
        return say("No two annotators share that many clips.")
    table(("Annotator", "With", *HEADERS), ((row["annotator"], row["other"], *_cells(row)) for row in found))
    _legend("Cohen's", found)
    if len(found) == limit:
        say(f"These are the first {count(len(found), 'pair')}. For all, pass --limit 0.", "dim")
    return None


def overall(row: replies.Coefficients) -> None:
    if row["items"]:
        _, raw, alpha, kappa, ac1 = _cells(row)
        say(f"Overall: raw agreement {raw}, alpha {alpha}, Fleiss's kappa {kappa}, Gwet's AC1 {ac1}.")


def _cells(row: replies.Coefficients) -> tuple[Cell, ...]:
    return row["clips"], *map(_interval, (row["raw"], row["alpha"], row["kappa"], row["ac1"]))


def _interval(found: replies.Coefficient) -> str:
    reach = "" if found["low"] is None else f" ({figure(found['low'])} to {figure(found['high'])})"
    return figure(found["value"]) + reach


def _legend(whose: str, rows: Iterable[replies.Coefficients]) -> None:
    say(f"Alpha is Krippendorff's, kappa {whose} and AC1 Gwet's, each with a 95% interval.", "dim")
    for note in dict.fromkeys(row["note"] for row in rows if row["note"]):
        say(f"Where a figure is missing: {note}", "dim")
