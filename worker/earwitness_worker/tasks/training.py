"""The job that trains a model."""

import io
from collections import Counter
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from earwitness.backbones import find, takes_vectors
from earwitness.db.tables import Model
from earwitness.services import files
from earwitness.services.consensus.snapshots import Snapshot
from earwitness.services.models import models
from earwitness.services.models.model_answers import Record
from earwitness_worker.consensus.events import fit_events
from earwitness_worker.tagging.backbones.devices import describe
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.training import train
from earwitness_worker.tasks.attempt import Attempt
from earwitness_worker.tasks.consensus import snapshot_for, votes_of
from earwitness_worker.tasks.events import for_training
from earwitness_worker.tasks.library import JobLibrary, campaign_of, runtime_of
from earwitness_worker.timelines.timed_labels import timing_of


def train_model(attempt: Attempt) -> None:
    settings, library = dict(attempt.job.settings["model"]), JobLibrary(attempt)
    marked = _snapshot(attempt, library, excluded := settings.pop("exclude"))
    snapshot = for_training(marked)
    campaign, runtime = campaign_of(snapshot, votes_of(snapshot)), runtime_of(attempt.backend.settings)
    if marked.timeline:
        fit = partial(fit_events, progress=partial(attempt.progress, "fitting events"))
        campaign = replace(campaign, timing=partial(timing_of, marked.timeline, votes_of(marked), fit))
    trained = train(
        campaign, TrainSettings(**settings), library, runtime, attempt.progress, library.show_history
    )

    with attempt.read() as (_, project):
        provenance = {
            "earwitness": version("earwitness"),
            "project": project.name,
            "revision": snapshot.revision,
            "audio_revision": snapshot.audio_revision,
            "annotations": len(snapshot.answer),
            "votes_sha256": snapshot.votes_hash(),
            "backbone_sha256": trained.tagger.weights_hash or None,
            "backbone_licence": find(settings["backbone"], runtime.onnx_backbones).licence,
            "device": describe(embedder.device) if (embedder := trained.tagger.embedder) else "cpu",
            "features": snapshot.features,
        }
    usage = {"clips": dict(Counter(filter(None, trained.splits))), "left_out": trained.left_out}
    with files.staging(attempt.backend) as staged:
        model = Model(
            experiment_id=attempt.job.settings.get("experiment"),
            created_at=attempt.job.created_at,
            settings={**settings, "exclude": sorted({*excluded, *snapshot.excluded})},
            provenance=provenance,
            thresholds=trained.tagger.thresholds,
            training={**usage, "chosen": trained.chosen, "history": trained.history},
            metrics=trained.metrics,
            file_id=staged.put(
                io.BytesIO(trained.tagger.to_bytes({**provenance, **usage, "settings": settings}))
            ),
            answers_id=staged.put(Record.of(snapshot).to_file()),
        )
        with attempt.finish() as (session, project, result):
            models.weigh(session, project, model, attempt.job.settings.get("keep_better", False))
            model_id = models.store(
                session, project, model, snapshot, trained.splits, trained.annotator_vectors
            )
            result.update(model=model_id, **usage)


def _snapshot(attempt: Attempt, library: JobLibrary, excluded: list[int]) -> Snapshot:
    """Every attempt trains on the same snapshot, so that a checkpoint still fits after a restart."""
    if key := library.kept("snapshot"):
        return Snapshot.from_bytes(attempt.backend.storage.read(key))
    with attempt.read() as (session, project):
        own_vectors = takes_vectors(attempt.job.settings["model"]["backbone"])
        snapshot = snapshot_for(session, project, excluded=excluded, with_vectors=own_vectors)
    library.keep("snapshot", snapshot.to_bytes())
    return snapshot
