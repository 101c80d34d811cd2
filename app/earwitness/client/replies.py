"""The service's replies, as typed dictionaries, and what the client makes of several."""

from typing import Any

from typing_extensions import TypedDict

from earwitness.replies import *  # noqa: F403
from earwitness.replies import PredictionSummary as PredictionSummary
from earwitness.replies import ReviewItem as ReviewItem

Item = dict[str, Any]  # a job's result
Doubt = ReviewItem


class Batch(TypedDict):
    predictions: list[PredictionSummary]
    failed: list[Item]
    skipped: list[str]
