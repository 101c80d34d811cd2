"""Models, experiments and predictions."""

from collections.abc import Mapping, Sequence
from typing import Unpack, cast

from earwitness.choices import EventFormat, Reference, StudyFormat, StudyTable
from earwitness.client import replies
from earwitness.client.connection import Progress
from earwitness.client.forms import Form
from earwitness.client.jobs import run_job, wait_for
from earwitness.client.options import ExperimentOptions, ModelOptions
from earwitness.client.resource import Members, Renamable
from earwitness.client.sources import FilePath, Recordings, batches, find_recordings, one_file
from earwitness.client.writing import Destination, suffix_of
from earwitness.errors import InvalidInput

# A job's share of many recordings, well inside the service's limits on one request.
JOB_FILES, JOB_BYTES = 2_000, 2**30
_REPORTS: dict[str, StudyFormat] = {"": "csv", ".csv": "csv", ".md": "markdown", ".svg": "svg"}


def report_format(to: Destination) -> StudyFormat:
    if (suffix := suffix_of(to)) not in _REPORTS:
        raise InvalidInput(f"An experiment is not written as {suffix}. End the name in .csv, .md or .svg.")
    return _REPORTS[suffix]


class Models(Renamable[replies.Model]):
    route, noun = "models", "model"

    def start(self, **options: Unpack[ModelOptions]) -> replies.Job:
        return cast(replies.Job, self._api.call("POST", self._path, options))

    def train(self, **options: Unpack[ModelOptions]) -> replies.Model:
        return self.get(run_job(self._api, self._path, options)["model"])

    def pin(self, model: int | None) -> None:
        """Make predictions use this model by default, or with None, the newest."""
        self._api.call("PATCH", self._parent, {"pinned_model": model}, repeatable=True)

    def set_thresholds(self, model: int, thresholds: Mapping[str, float | None] | None) -> replies.Model:
        """Change those of some tags. None brings back the trained one, for a tag or for all."""
        body = {"thresholds": thresholds}
        return cast(replies.Model, self._api.call("PATCH", self._at(model), body, repeatable=True))

    def download(self, model: int, to: Destination) -> None:
        self._api.download(f"{self._at(model)}/file", to)

    def annotators(self, model: int) -> list[replies.AnnotatorVectors]:
        """What the crowd layer learned about each annotator."""
        return self._api.items(f"{self._at(model)}/annotators")

    def clips(self, model: int) -> list[replies.ClipSplit]:
        """Each clip's split in training."""
        return self._api.items(f"{self._at(model)}/clips")

    def annotations(self, model: int) -> list[replies.Annotation]:
        """The answers as they stood when the model was trained."""
        return self._api.items(f"{self._at(model)}/annotations")

    def list(self, *, limit: int | None = None) -> list[replies.Model]:
        """Newest first."""
        return self._list(limit)


class Experiments(Renamable[replies.Experiment]):
    route, noun = "experiments", "experiment"

    def start(self, **options: Unpack[ExperimentOptions]) -> replies.Job:
        return cast(replies.Job, self._api.call("POST", self._path, options))

    def run(self, **options: Unpack[ExperimentOptions]) -> replies.Experiment:
        return self.get(run_job(self._api, self._path, options)["experiment"])

    def get(self, experiment: str | int, /, *, reference: Reference | None = None) -> replies.Experiment:
        """The F1 per tag is against `reference`, by default the headline's."""
        return cast(replies.Experiment, self._api.get(self._at(experiment), reference=reference))

    def export(
        self,
        experiment: int,
        to: Destination,
        *,
        format: StudyFormat | None = None,
        table: StudyTable = "results",
        reference: Reference | None = None,
    ) -> None:
        """By default the format goes by the path's suffix."""
        format = format or report_format(to)
        self._api.download(self._at(experiment), to, format=format, table=table, reference=reference)

    def list(self, *, limit: int | None = None) -> list[replies.ExperimentSummary]:
        return self._list(limit)


class Predictions(Members[replies.Prediction]):
    route, noun = "predictions", "prediction"

    def on_file(
        self,
        recording: FilePath | bytes,
        *,
        name: str | None = None,
        model: int | None = None,
        threshold: float | None = None,
    ) -> replies.Prediction:
        """Tag one recording of any length, with timed events."""
        form = Form("file", [one_file(recording, name)])
        reply = self._api.call(
            "POST", self._path, form, query={"model": model, "threshold": threshold, "wait": 1}
        )
        if "status" in reply:  # a job, which is still running
            return self.get((wait_for(self._api, reply)["result"] or {})["prediction"])
        return cast(replies.Prediction, reply)

    def on_files(
        self, recordings: Recordings, *, model: int | None = None, threshold: float | None = None
    ) -> replies.Batch:
        """Tag files, folders and zips. A bad file does not stop the others."""
        with find_recordings(recordings) as found:
            outcome = replies.Batch(predictions=[], failed=[], skipped=found.skipped)
            for batch in batches(found.sources, JOB_FILES, JOB_BYTES):
                self._api.report(Progress("sending", len(outcome["predictions"]), len(found.sources)))
                usable = []
                for source in batch:
                    if reason := source.fault():
                        outcome["failed"].append({"name": source.name, "detail": reason})
                    else:
                        usable.append(source)
                if usable:
                    form = Form("files", usable)
                    query = {"model": model, "threshold": threshold}
                    job = self._api.call("POST", f"{self._path}/files", form, query=query)
                    model = self._collect(job, outcome)  # so that all parts get the same one
        return outcome

    def on_clips(
        self, clips: Sequence[str] | None = None, *, model: int | None = None, threshold: float | None = None
    ) -> replies.Batch:
        """Tag stored clips: by default, all that have audio."""
        outcome = replies.Batch(predictions=[], failed=[], skipped=[])
        body = {"clips": clips, "model": model, "threshold": threshold}
        self._collect(self._api.call("POST", f"{self._path}/clips", body), outcome)
        return outcome

    def export_events(self, prediction: int, to: Destination, *, format: EventFormat = "raven") -> None:
        self._api.download(f"{self._at(prediction)}/events", to, format=format)

    def _collect(self, job: replies.Job, outcome: replies.Batch) -> int:
        result = wait_for(self._api, job)["result"] or {}
        outcome["predictions"] += self.list(job=job["id"])
        outcome["failed"] += result["failed"]
        return int(result["model"])

    def list(
        self, *, job: int | None = None, model: int | None = None, limit: int | None = None
    ) -> list[replies.PredictionSummary]:
        return self._list(limit, job=job, model=model)
