"""How far the annotators agree."""

from typing import cast

from earwitness.client import replies
from earwitness.client.resource import Resource
from earwitness.client.results import run_if_any, run_of


class Agreement(Resource):
    route, noun = "agreement", "agreement"

    def get(self, *, consensus: int | None = None) -> replies.Agreement:
        """Raw agreement, alpha, kappa and AC1, overall and per tag, and which tags are taken for which."""
        run = run_if_any(lambda: run_of(self, consensus))
        return cast(replies.Agreement, self._api.get(self._path, consensus=run))

    def pairs(
        self,
        *,
        annotator: str | None = None,
        tag: str | None = None,
        min_clips: int = 1,
        limit: int | None = None,
    ) -> list[replies.Pair]:
        """The same for each two annotators who share `min_clips` clips, on the present votes."""
        return self._api.items(
            f"{self._path}/pairs", limit, annotator=annotator, tag=tag, min_clips=min_clips
        )
