"""A project's data as files to download."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial

from earwitness.backend import Backend
from earwitness.choices import FROM_A_RUN, RUN_HEADER, STALE_HEADER, ZIPPED, Export
from earwitness.errors import InvalidInput
from earwitness.formats.exports import file_types
from earwitness.formats.exports.events import RAVEN_SEQUENCE, event_zip
from earwitness.services.consensus import consensus
from earwitness.services.projects import projects
from earwitness.services.transfer import hidden_names
from earwitness.services.transfer.exports import agreement, checks, events, plans, predictions, runs, votes
from earwitness.services.transfer.exports.scope import ExportScope, Frames

Table = Callable[[ExportScope], Frames]
EXPORTS: dict[Export, Table] = {
    "labels": runs.labels,
    "probabilities": runs.probabilities,
    "annotators": runs.annotators,
    "reliability": runs.reliability,
    "rounds": runs.rounds,
    "review": runs.review,
    "agreement": agreement.agreement,
    "confusions": agreement.confusions,
    "pairs": agreement.pairs,
    "events": events.events,
    "raven": events.events,
    "audacity": events.events,
    "marks": events.marks,
    "gold-events": events.gold,
    "event-rulings": events.rulings,
    "predictions": predictions.predictions,
    "detections": predictions.detections,
    "verdicts": checks.verdicts,
    "precision": checks.precision,
    "annotations": votes.annotations,
    "gold": votes.gold,
    "clips": votes.clips,
    "tags": votes.tags,
    "aliases": votes.aliases,
    "participants": votes.participants,
    "pseudonyms": votes.pseudonyms,
    "hidden-names": lambda scope: iter([hidden_names.key(scope.session, scope.project)]),
    "crowd-kit": votes.crowd_kit,
    "mace-predictions": runs.mace_predictions,
    "mace-competence": runs.mace_competence,
}
PARAMETERS = {
    "predictions": ["model", "job"],
    "detections": ["model", "job", "threshold"],
    "verdicts": ["model"],
    "precision": ["model"],
}


@dataclass(frozen=True)
class Download:
    """Nothing is read until the first block is asked for. That is also when a bad request raises.

    A None among the blocks says that the rest need no database connection.
    """

    name: str
    media_type: str
    blocks: Generator[bytes | None, None, None]
    headers: dict[str, str] = field(default_factory=dict)  # known once the first block is


def table(
    backend: Backend,
    project_name: str,
    what: Export,
    format: str,
    chosen: dict[str, int],
    threshold: float | None = None,
) -> Download:
    parameters = ["consensus"] if what in FROM_A_RUN else PARAMETERS.get(what, [])
    for name in [*chosen, *["threshold"] * (threshold is not None)]:
        if name not in parameters:
            raise InvalidInput(f"The export {what!r} does not depend on `{name}`. Leave that out.")
    if format == "raven":
        if what != "detections":
            raise InvalidInput(
                "Only `detections` come as one Raven table. The export `raven` has the events."
            )
        return _download(
            backend, project_name, what, predictions.for_raven, RAVEN_SEQUENCE, chosen, threshold
        )
    writer = file_types.TABLES[format]
    if what.startswith("mace-"):
        if format != "csv":
            raise InvalidInput("MACE's files are plain text. Leave out `format`.")
        writer = file_types.MACE
    if what in ZIPPED:
        if format != "csv":
            raise InvalidInput(
                f"The export {what!r} is a zip with a file for each recording. Leave out `format`."
            )
        writer = event_zip(what)
    return _download(backend, project_name, what, EXPORTS[what], writer, chosen, threshold)


def plan(backend: Backend, project_name: str, plan_id: int, format: str, audio_url: str) -> Download:
    frames: Table = partial(plans.label_studio_tasks, audio_url=audio_url)
    writer = file_types.JSON_LIST
    if format != "label-studio":
        frames, writer = plans.assignments, file_types.TABLES[format]
    return _download(backend, project_name, f"plan-{plan_id}", frames, writer, {"plan": plan_id})


def _download(
    backend: Backend,
    project_name: str,
    what: str,
    frames: Table,
    writer: file_types.Writer,
    ids: dict[str, int],
    threshold: float | None = None,
) -> Download:
    headers: dict[str, str] = {}

    def blocks() -> Generator[bytes, None, None]:
        with backend.read() as session:
            source = ExportScope(session, projects.get(session, project_name), ids, threshold)
            if what in FROM_A_RUN and (
                run := consensus.chosen(session, source.project, ids.get("consensus"))
            ):
                stale = consensus.source(source.project, run)["stale"]
                headers.update({RUN_HEADER: str(run.id), STALE_HEADER: str(stale).lower()})
            yield from writer.write(frames(source))

    return Download(f"{project_name}-{what}.{writer.suffix}", writer.media_type, blocks(), headers)
