"""Ended jobs alone hold a comparison of methods, an import's report, and why something failed."""

from typing import Any, NotRequired

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import aliased
from typing_extensions import TypedDict

from earwitness.choices import Method
from earwitness.db.tables import Document, Job
from earwitness.replies import Interval
from earwitness.services.transfer.project_archive.renumbering import Renumbering

_Parent = aliased(Job)
# A search is repeated in seconds. An experiment that is under way stays behind with all its parts.
CARRIED = (
    Job.ended_at.is_not(None)
    & (Job.kind != "search")
    & ~select(_Parent.id).where(_Parent.id == Job.parent_id, _Parent.ended_at.is_(None)).exists()
)
# The fields of their settings and results that hold an id, or in settings a list of them.
_ONE = {
    **{name: f"{name}s" for name in ("model", "job", "experiment", "plan", "check", "prediction", "import")},
    "checked": "models",
    "consensus": "consensus",
}
_MANY = {"exclude": "annotators", "annotators": "annotators", "clips": "clips"}


class _Score(TypedDict):
    method: Method
    wrong: int
    error_rate: float
    brier: float | None
    f1: float | None
    versus_majority: Interval | None
    versus_default: NotRequired[Interval | None]


class _Comparison(TypedDict):
    clips: int
    labels: int
    methods: list[_Score]
    verdict: str


_COMPARISON = TypeAdapter(_Comparison)


def renumber(jobs: dict[str, list[Any]], ids: Renumbering) -> None:
    for kind, status, result in zip(jobs["kind"], jobs["status"], jobs["result"], strict=True):
        if (kind, status) == ("comparison", "succeeded"):
            _COMPARISON.validate_python(result, strict=True)
    nested = [each["model"] for each in jobs["settings"] if isinstance(each.get("model"), dict)]
    settings: list[Document] = [*jobs["settings"], *nested]
    for field, table in _ONE.items():
        holders = [
            each for each in (*settings, *filter(None, jobs["result"])) if type(each.get(field)) is int
        ]
        for each, new in zip(holders, ids.rows_or_unused(table, [h[field] for h in holders]), strict=True):
            each[field] = new
    for field, table in _MANY.items():
        for each in (each for each in settings if each.get(field)):
            each[field] = ids.rows_or_deleted(table, each[field])
