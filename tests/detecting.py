"""A stored model and its predictions, with chosen events in place of a network's."""

import hashlib
import io
import json

import numpy as np
import polars as pl
from safetensors.numpy import save

from earwitness import segments
from earwitness.db.tables import Clip, Job, Model
from earwitness.events import events_at
from earwitness.services import files
from earwitness.services.models import predictions
from earwitness.services.projects import name_lookup, projects
from tests.service import TAGS
from tests.sounds import sound

SECONDS = 60
NIGHT = sound(seconds=SECONDS)


def with_model(api, **fields):
    project, thresholds = api.project(**fields), dict.fromkeys(TAGS, 0.5)
    described = {"earwitness": json.dumps({"tags": TAGS, "thresholds": thresholds})}
    made = dict.fromkeys(("earwitness", "project", "votes_sha256"), "") | {"backbone_sha256": None}
    made |= dict.fromkeys(("revision", "audio_revision", "annotations"), 0) | {"features": None}
    with files.staging(api.backend) as staged:
        key = staged.put(io.BytesIO(save({"head": np.arange(1.0, 4)}, described)))
        with api.backend.write() as session:
            model = Model(
                project_id=projects.get(session, project.prefix.rpartition("/")[2]).id,
                settings={"exclude": [], "backbone": "whisper", "finetune": False, "setup": "joint"},
                provenance=made,
                thresholds=thresholds,
                training={"clips": {}, "left_out": {}, "chosen": {"unlearned_tags": []}, "history": []},
                metrics={},
                layer=[],
                file_id=key,
                answers_id=key,
            )
            session.add(model)
    project.model = model.id
    return project


def scan(project, found, sent=None):
    """Store a job's (tag, start, end, score) by clip, or by the name under which a file was `sent`."""
    with project.backend.write() as session:
        model = session.get_one(Model, project.model)
        fields = {"kind": "batch", "queue": "predict", "status": "succeeded", "ended_at": 1}
        fields["settings"] = {"model": model.id}
        job = Job(project_id=model.project_id, progress={"done": 1, "total": 1, "stage": ""}, **fields)
        session.add(job)
        session.flush()
        ids = {} if sent else name_lookup.find(session, projects.get(session, model.project_id), Clip, found)
        for position, (name, events) in enumerate(found.items()):
            span = segments.split(name)[1]
            heard = {"candidates": {tag: [list(e[1:]) for e in events if e[0] == tag] for tag in TAGS}}
            heard["events"] = events_at(heard, model.thresholds, False)
            heard |= {"duration": span.end - span.start if span else SECONDS, "tags": []}
            heard["scores"] = dict.fromkeys(TAGS, 0.0)
            sha256 = sent and hashlib.sha256(sent).hexdigest()
            predictions.store(session, job, model, [(position, name, ids.get(name), sha256, heard)])
    return job.id


def with_ten_sirens(server):
    """Return the name of a project on a listening server."""
    project = with_model(server.api)
    project.upload({"night.wav": NIGHT})
    scan(project, {"night.wav": [("siren", start, start + 1, 0.9) for start in range(1, 50, 5)]})
    return project.get()["name"]


def rows(project, **query):
    return pl.read_parquet(project.get("/exports/detections", format="parquet", **query).content).rows()
