"""What the votes say: consensus runs, labels, annotators, and plans for more answers."""

import warnings
from collections.abc import Callable, Sequence
from typing import Unpack, cast
from urllib.parse import unquote

from earwitness.choices import PlanFormat
from earwitness.client import replies
from earwitness.client.connection import PAGE_SIZE
from earwitness.client.errors import ApiError, JobFailed, StaleWarning
from earwitness.client.jobs import Jobs, run_job
from earwitness.client.options import ConsensusOptions
from earwitness.client.resource import Members, Renamable, Resource
from earwitness.client.writing import Destination, suffix_of, table_format
from earwitness.errors import Forbidden, NotFound

HOLD_SECONDS = 60  # between two pages of a list, retries included


class Runs(Renamable[replies.Consensus]):
    route, noun = "consensus", "run"

    def start(self, **options: Unpack[ConsensusOptions]) -> replies.Job:
        return cast(replies.Job, self._api.call("POST", self._path, options))

    def run(self, **options: Unpack[ConsensusOptions]) -> replies.Consensus:
        return self.get(run_job(self._api, self._path, options)["consensus"])

    def newest(self) -> replies.Consensus | None:
        return next(iter(self.list(limit=1)), None)

    def current(self) -> replies.Consensus:
        """Return the newest run, after repeating it with its own settings if the project has changed."""
        newest = self.newest()
        if not newest or newest["stale"]:
            self._await_started()
            newest = self.newest()
        if newest and not newest["stale"]:
            return newest
        try:
            return self.get(run_job(self._api, self._path, {"refresh": True})["consensus"])
        except ApiError as error:
            if _was_pruned(error):
                return self.current()
            if error.status != Forbidden.status:
                raise
        if newest is None:
            raise ApiError(
                Forbidden.status, "The project has no consensus yet, and this key may not run one."
            )
        message = f"Consensus {newest['id']} is stale, and this key may not run another."
        warnings.warn(message, StaleWarning, stacklevel=2)
        return newest

    def _await_started(self) -> None:
        """A run that is under way may be all that is needed."""
        jobs, project = Jobs(self._api, "/v1"), unquote(self._parent.rpartition("/")[2])
        for status in ("queued", "running"):
            for job in jobs.list(project=project, status=status):
                if job["kind"] == "consensus":
                    try:
                        jobs.wait(job)
                    except ApiError as error:
                        if not (isinstance(error, JobFailed) or _was_pruned(error)):
                            raise

    def health(self, *, consensus: int | None = None) -> replies.Health:
        """Prevalence, coverage and agreement per tag."""
        return cast(
            replies.Health, self._api.get(f"{self._parent}/health", consensus=run_of(self, consensus))
        )

    def compare_methods(self, *, include_rulings: bool = False, seed: int = 0) -> replies.Item:
        """Score every method on gold that it did not see."""
        return run_job(
            self._api, f"{self._parent}/comparisons", {"include_rulings": include_rulings, "seed": seed}
        )

    def differences(self, run: int, other: int) -> list[replies.Difference]:
        return self._api.items(f"{self._at(run)}/differences", other=other, hold=HOLD_SECONDS)

    def list(self, *, limit: int | None = None) -> list[replies.Consensus]:
        """Newest first."""
        return self._list(limit)


def _was_pruned(error: ApiError) -> bool:
    """Other readers' automatic runs may push ours out before we have seen it."""
    return error.status == NotFound.status and not isinstance(error, JobFailed)


def hold_for(limit: int | None) -> int:
    """Ask that the run be kept only if we may come back for a second page."""
    return HOLD_SECONDS if limit is None or limit > PAGE_SIZE else 0


def run_of(reader: Resource, chosen: int | None) -> int:
    """A read names its run, so that one that ends between two pages cannot mix in."""
    return chosen or Runs(reader._api, reader._parent).current()["id"]


def run_if_any(find: Callable[[], int]) -> int | None:
    """For what can be read without a run: a key that may not start the first one goes without."""
    try:
        return find()
    except ApiError as error:
        if error.status != Forbidden.status:
            raise
        return None


class Labels(Resource):
    route, noun = "labels", "clip"

    def explain(
        self, clip: str, *, tag: str | None = None, consensus: int | None = None
    ) -> replies.ExplainedLabel:
        reply = self._api.get(self._at(clip), tag=tag, consensus=run_of(self, consensus))
        return cast(replies.ExplainedLabel, reply)

    def review(self, *, consensus: int | None = None, limit: int | None = None) -> list[replies.ReviewItem]:
        """The least certain labels first."""
        return self._api.items(
            f"{self._parent}/review", limit, consensus=run_of(self, consensus), hold=hold_for(limit)
        )

    def list(self, *, consensus: int | None = None, limit: int | None = None) -> list[replies.Label]:
        return self._list(limit, consensus=run_of(self, consensus), hold=hold_for(limit))


class Annotators(Renamable[replies.AnnotatorReport]):
    route, noun = "annotators", "annotator"

    def get(self, name: str | int, /, *, consensus: int | None = None) -> replies.AnnotatorReport:
        """One annotator's rates, flags with their evidence, scores and likeliest mistakes."""
        return cast(replies.AnnotatorReport, self._api.get(self._at(name), consensus=run_of(self, consensus)))

    def leave_out(self, name: str | int, /) -> replies.AnnotatorReport:
        """Keep their answers out of all labels, plans and models. The reply counts the `dropped_clips`."""
        return cast(replies.AnnotatorReport, self._api.call("PATCH", self._at(name), {"excluded": True}))

    def count_again(self, name: str | int, /) -> replies.AnnotatorReport:
        return cast(replies.AnnotatorReport, self._api.call("PATCH", self._at(name), {"excluded": False}))

    def list(
        self, *, per_tag: bool = False, consensus: int | None = None, limit: int | None = None
    ) -> list[replies.Annotator]:
        """`per_tag` fills in each one's `tags`, which is most of the reply."""
        return self._list(limit, per_tag=per_tag, consensus=run_of(self, consensus), hold=hold_for(limit))


def plan_format(to: Destination) -> PlanFormat:
    return "label-studio" if suffix_of(to) == ".json" else table_format(to)


class Plans(Members[replies.Plan]):
    route, noun = "plans", "plan"

    def make(
        self,
        budget: int,
        *,
        annotators: Sequence[str] | None = None,
        max_per_annotator: int | None = None,
        ignore_pending: bool = False,
        seed: int = 0,
    ) -> replies.Plan:
        """Decide which `budget` answers to order next, beyond those that earlier plans still wait for."""
        body = {"budget": budget, "annotators": annotators, "max_per_annotator": max_per_annotator}
        body |= {"ignore_pending": ignore_pending, "seed": seed}
        return self.get(run_job(self._api, self._path, body)["plan"])

    def assignments(self, plan: int, *, limit: int | None = None) -> list[replies.Assignment]:
        return self._api.items(f"{self._at(plan)}/assignments", limit)

    def export(
        self, plan: int, to: Destination, *, format: PlanFormat | None = None, audio_url: str | None = None
    ) -> None:
        """By default a path that ends in .json gets Label Studio tasks, and any other a table."""
        format = format or plan_format(to)
        self._api.download(f"{self._at(plan)}/export", to, format=format, audio_url=audio_url)

    def list(self, *, limit: int | None = None) -> list[replies.Plan]:
        return self._list(limit)
