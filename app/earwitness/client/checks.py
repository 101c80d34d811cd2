"""Checks of a model's detections."""

from collections.abc import Sequence
from typing import cast

from earwitness.choices import Verdict
from earwitness.client import replies
from earwitness.client.jobs import run_job
from earwitness.client.resource import Members


class Checks(Members[replies.Check]):
    route, noun = "checks", "check"

    def draw(
        self,
        *,
        model: int | None = None,
        job: int | None = None,
        tags: Sequence[str] | None = None,
        size: int = 100,
        threshold: float | None = None,
        seed: int = 0,
    ) -> replies.Check:
        """Draw `size` detections of each tag from the stored recordings that the model has scanned."""
        body = {"model": model, "job": job, "tags": tags, "size": size, "threshold": threshold, "seed": seed}
        return self.get(run_job(self._api, self._path, body)["check"])

    def get(self, check: str | int, /, *, precision: float | None = None) -> replies.Check:
        """Each tag's precision so far, and the threshold that reaches `precision`, by default 0.9."""
        return cast(replies.Check, self._api.get(self._at(check), precision=precision))

    def detections(self, check: int, *, judged: bool | None = None) -> list[replies.Detection]:
        return self._api.items(f"{self._at(check)}/detections", judged=judged)

    def judge(
        self, check: int, detection: int, verdict: Verdict | None, *, instead: str | None = None
    ) -> replies.Detection:
        """None takes a verdict back."""
        path, body = f"{self._at(check)}/detections/{detection:d}", {"verdict": verdict, "instead": instead}
        return cast(replies.Detection, self._api.call("PATCH", path, body, repeatable=True))

    def apply(self, check: int, *, precision: float = 0.9, surely: bool = False) -> replies.Applied:
        """Give the model the lowest thresholds that reach a precision."""
        body = {"precision": precision, "surely": surely}
        return cast(
            replies.Applied, self._api.call("POST", f"{self._at(check)}/apply", body, repeatable=True)
        )

    def list(self, *, limit: int | None = None) -> list[replies.CheckSummary]:
        """Newest first."""
        return self._list(limit)
