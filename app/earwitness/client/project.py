"""One project on the service."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from earwitness.choices import FROM_A_RUN, STALE_HEADER, ZIPPED, Export, ExportFormat, Named
from earwitness.client import (
    bundles,
    checks,
    data,
    events,
    history,
    links,
    replies,
    results,
    steering,
    tagging,
)
from earwitness.client.agreement import Agreement
from earwitness.client.connection import Connection, segment
from earwitness.client.errors import StaleWarning
from earwitness.client.forms import Form
from earwitness.client.jobs import run_job
from earwitness.client.options import BundleOptions, ExportOptions, TableOptions, keywords_of
from earwitness.client.sources import Table, one_table
from earwitness.client.writing import Destination, suffix_of, table_format
from earwitness.errors import InvalidInput
from earwitness.replies import Merge

if TYPE_CHECKING:
    import polars as pl


class Project:
    def __init__(self, api: Connection, name: str) -> None:
        if "/" in name:  # the service decodes a path before it routes, so this would lead to another call
            raise InvalidInput(f"{name!r} cannot be a project's name, because it holds a '/'.")
        self.name, self._api = name, api
        self._path = path = f"/v1/projects/{segment(name, 'project')}"
        self.tags = data.Tags(api, path)
        self.aliases = data.Aliases(api, path)
        self.clips = data.Clips(api, path)
        self.annotations = data.Annotations(api, path)
        self.gold = data.GoldLabels(api, path)
        self.rulings = data.Rulings(api, path)
        self.imports = history.Imports(api, path)
        self.rounds = history.Rounds(api, path)
        self.embeddings = data.Embeddings(api, path)
        self.consensus = results.Runs(api, path)
        self.labels = results.Labels(api, path)
        self.events = events.Events(api, path)
        self.event_rulings = events.EventRulings(api, path)
        self.annotators = results.Annotators(api, path)
        self.agreement = Agreement(api, path)
        self.plans = results.Plans(api, path)
        self.invitations = links.Invitations(api, path)
        self.participants = links.Participants(api, path)
        self.briefing = links.Briefing(api, path)
        self.steering = steering.Steering(api, path)
        self.models = tagging.Models(api, path)
        self.experiments = tagging.Experiments(api, path)
        self.checks = checks.Checks(api, path)
        self.predictions = tagging.Predictions(api, path)

    def __repr__(self) -> str:
        return f"<Project {self.name!r} at {self._api.url}>"

    @property
    def page(self) -> str:
        """The address of the project's page."""
        return self._api.url + self._path.removeprefix("/v1")

    def get(self) -> replies.Project:
        return cast(replies.Project, self._api.get(self._path))

    def rename(self, name: str) -> "Project":
        return Project(self._api, self._api.call("PATCH", self._path, {"name": name})["name"])

    def slow_down(self, factor: int) -> replies.Project:
        """Let backbones hear the audio this many times slower. Models keep the factor that they have."""
        changed = self._api.call("PATCH", self._path, {"slowdown": factor}, repeatable=True)
        return cast(replies.Project, changed)

    def delete(self) -> None:
        self._api.call("DELETE", self._path)

    def merge(
        self, kind: Named, name: str, into: str, *, dry_run: bool = False, discard_audio: bool = False
    ) -> Merge:
        """Make one of two annotators, tags or clips, for good. `name` stays as an alias of `into`."""
        body = {"kind": kind, "name": name, "into": into, "dry_run": dry_run, "discard_audio": discard_audio}
        return cast(Merge, self._api.call("POST", f"{self._path}/merges", body))

    @keywords_of(TableOptions)
    def import_table(self, table: Table, **options: Any) -> replies.Item:
        """Import annotations, gold or clips from a file in any known layout, or from a data frame."""
        listened = options.get("listened")
        fields = {**options, "listened": None if listened is None else one_table(listened)}
        return run_job(self._api, f"{self._path}/imports", Form("file", [one_table(table)], fields))

    def export(
        self,
        what: Export,
        to: Destination,
        *,
        format: ExportFormat | None = None,
        **options: Unpack[ExportOptions],
    ) -> None:
        """By default the format goes by the path's suffix, or is CSV. Detections in .txt are for Raven."""
        if what == "detections" and suffix_of(to) == ".txt":
            format = format or "raven"
        format = format or (None if what in ZIPPED else table_format(to))
        named = options.get("consensus")
        if what in FROM_A_RUN and not named:
            options["consensus"] = self.consensus.current()["id"]
        headers = self._api.download(f"{self._path}/exports/{what}", to, format=format, **options)
        if named and headers.get(STALE_HEADER) == "true":
            warnings.warn(f"The project has changed since consensus {named}.", StaleWarning, stacklevel=2)

    def frame(self, what: Export, **options: Unpack[ExportOptions]) -> "pl.DataFrame":
        """Return an export as a Polars data frame. Its `to_pandas()` gives a pandas one."""
        import polars as pl

        file = io.BytesIO()
        self.export(what, file, format="parquet", **options)
        return pl.read_parquet(file.getvalue())

    def bundle(self, to: Destination, **options: Unpack[BundleOptions]) -> list[str]:
        """Write a data set to publish, into a new folder or a .zip. Return what its readers are warned of."""
        if bundles.is_folder(to):
            bundles.check_folder(Path(str(to)))
        options["consensus"] = options.get("consensus") or self.consensus.current()["id"]
        return bundles.save(self._api, f"{self._path}/bundle", to, dict(options))

    def report(
        self,
        to: Destination,
        *,
        consensus: int | None = None,
        model: int | None = None,
        real_names: bool = False,
    ) -> None:
        """Write one HTML file with the figures and methods. The export `pseudonyms` says who is who."""
        run = results.run_if_any(lambda: results.run_of(self.consensus, consensus))
        self._api.download(f"{self._path}/report", to, consensus=run, model=model, real_names=real_names)

    def archive(self, to: Destination) -> None:
        """Write the whole project as one file, for `Client.restore`."""
        self._api.download(f"{self._path}/archive", to)
