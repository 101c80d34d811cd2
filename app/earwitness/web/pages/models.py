"""Training, a model's scores and crowd layer, and an experiment's comparison."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query, Request, Response

from earwitness import replies
from earwitness.api.common import Id, Scope
from earwitness.choices import Reference
from earwitness.replies import Measure
from earwitness.services.audio import audio_links
from earwitness.services.consensus import consensus, exclusions
from earwitness.services.jobs import presence
from earwitness.services.models import comparing, experiments, headline, models
from earwitness.services.paging import Page
from earwitness.services.projects import activity
from earwitness.web import charts
from earwitness.web.pages.annotators import ROWS, Offset
from earwitness.web.rendering import project_router, render
from earwitness.wording.model_wording import kind, title

router = project_router()
JOB_KINDS = ("training", "experiment")
SHOWN = 25


@router.get("/models")
def show_models(
    request: Request,
    scope: Scope,
    cursor: str | None = None,
    older_experiments: str | None = None,
    reference: Reference | None = None,
    compare: Annotated[tuple[int, ...], Query(max_length=SHOWN)] = (),
) -> Response:
    with scope.read() as (session, project):
        listing = models.listing(session, project, Page(SHOWN, cursor))
        shown, active = list(listing["items"]), models.active_id(session, project)
        known = {model["id"]: model for model in shown}
        if active and active not in known:
            known[active] = models.describe(session, project, models.get(session, project, active))
        scored = {name for model in shown for name in model["metrics"].get("test", {})}
        compared = [model for model in shown if model["id"] in compare]
        reference = reference or models.shared_reference(session, project, SHOWN)
        return render(
            request,
            "models",
            project,
            models={**listing, "items": shown},
            cursor=cursor,
            active=known.get(active or 0),
            compared=compared,
            by_tag=_by_tag(compared, reference),
            reference=reference,
            references=[name for name in headline.NAMES if name in scored],
            enough=headline.enough,
            comparing=comparing,
            experiments=experiments.listing(session, project, Page(SHOWN, older_experiments)),
            older_experiments=older_experiments,
            jobs=activity.current_jobs(session, project, JOB_KINDS),
            workers=presence.workers(session, ["train"]),
            reference_names=headline.NAMES,
            excluded=consensus.own_exclusions(session, consensus.newest(session, project)),
            always_excluded=list(exclusions.of(session, project).values()),
            has_audio=audio_links.has_audio(session, project),
            has_vectors=activity.has_vectors(session, project),
        )


def _by_tag(compared: Sequence[replies.Model], reference: Reference) -> dict[str, Any]:
    tags, columns = list(dict.fromkeys(tag for model in compared for tag in model["tags"])), []
    for model in compared:
        scores = model["metrics"].get("test", {}).get(reference)
        f1 = {tag: each["f1"] for tag, each in scores["tags"].items()} if scores else {}
        columns.append((title(model), kind(model["settings"]), [f1.get(tag) for tag in tags]))
    return {"tags": tags, "columns": columns}


@router.get("/models/{model}")
def show_model(
    request: Request,
    scope: Scope,
    model: Id,
    reference: Reference | None = None,
    view: Measure | None = None,
    cursor: str | None = None,
    first_tag: Offset = 0,
) -> Response:
    with scope.read() as (session, project):
        stored = models.get(session, project, model)
        described = models.describe(session, project, stored)
        layer = models.annotator_vectors(session, stored, Page(ROWS, cursor)) if stored.layer else None
        reference = reference or models.shared_reference(session, project, SHOWN)
    tested = described["metrics"].get("test", {})
    against = reference if reference in tested else headline.leading(tested)
    measure = view if view in stored.layer else next(iter(stored.layer), None)
    columns = described["tags"][first_tag : first_tag + charts.TAGS_AT_ONCE]
    heat = [
        (row["name"], [[row["tags"][tag][measure]] for tag in columns])
        for row in (layer["items"] if layer else [])
        if measure
    ]
    return render(
        request,
        "model",
        project,
        model=described,
        references=[name for name in headline.NAMES if name in tested],
        reference_names=headline.NAMES,
        reference=against,
        scores=tested.get(against),
        enough=against in tested and headline.enough(tested[against]),
        warnings=headline.warnings(tested, against),
        measures=stored.layer,
        measure=measure,
        heat=heat,
        cursor=cursor,
        following=layer and layer["next"],
        first_tag=first_tag,
    )


@router.get("/experiments/{experiment}")
def show_experiment(
    request: Request, scope: Scope, experiment: Id, reference: Reference | None = None
) -> Response:
    with scope.read() as (session, project):
        report = experiments.describe(session, project, experiment, reference)
        jobs = activity.current_jobs(session, project, JOB_KINDS)
        active = models.active_id(session, project)
    scored = {row["reference"] for row in [*report["results"], *report["training_set"]]}
    return render(
        request,
        "experiment",
        project,
        experiment=report,
        active=active,
        reference=report["per_tag_f1"]["reference"],
        references=[name for name in headline.NAMES if name in scored],
        reference_names=headline.NAMES,
        jobs=[job for job in jobs if report["job"] in (job["id"], job["parent"])],
    )
