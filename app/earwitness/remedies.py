"""What a user can do about an error. It travels as data, and each interface has its own words for it."""

from enum import Enum
from typing import Literal, NamedTuple

from earwitness.replies import Advice, Explained

Interface = Literal["http", "client", "command", "page"]


class _Wording(NamedTuple):
    """`{}` stands for the target."""

    http: str
    client: str
    command: str
    page: str


class Remedy(_Wording, Enum):
    LIST_PROJECTS = (
        "GET /v1/projects lists them.",
        "client.projects() lists them.",
        "`earwitness projects` lists them.",
        "",
    )
    LIST_JOBS = (
        "GET /v1/jobs lists them.",
        "client.jobs.list() lists them.",
        "`earwitness jobs` lists them.",
        "",
    )
    LIST_RULINGS = "GET .../rulings lists them.", "project.rulings.list() lists them.", "", ""
    CANCEL_JOB = (
        "First POST /v1/jobs/{}/cancel.",
        "First call client.jobs.cancel({}).",
        "First run `earwitness cancel {}`.",
        "Cancel it first.",
    )
    ADD_TAGS = (
        "Add them with POST /v1/projects/{}/tags.",
        "Add them with project.tags.add.",
        "Add them with `earwitness add-tags {} TAG...`.",
        "Add them on the Overview page.",
    )
    SEND_VOTES = (
        "Send some with POST /v1/projects/{}/annotations.",
        "Send some with project.import_table.",
        "Send some with `earwitness import {} FILE`.",
        "Send some on the Import page.",
    )
    SEND_GOLD = (
        "Add gold with POST /v1/projects/{}/gold.",
        "Add gold with project.gold.add.",
        "Add gold with `earwitness import {} FILE --kind gold`.",
        "Add gold on the Import page.",
    )
    SEND_AUDIO = (
        "Upload audio with POST /v1/projects/{}/clips, under the names that the votes use.",
        "Upload audio with project.clips.upload, under the names that the votes use.",
        "Upload audio with `earwitness upload {} FOLDER`, under the names that the votes use.",
        "Upload audio on the Import page, under the names that the votes use.",
    )
    REPLACE_AUDIO = (
        "To replace it, pass replace=true.",
        "To replace it, pass replace=True.",
        "To replace it, pass --replace.",
        "To replace it, use the command `earwitness upload --replace`.",
    )
    SEND_VECTORS = (
        "Upload them with POST /v1/projects/{}/embeddings.",
        "Upload them with project.embeddings.upload.",
        "Upload them with `earwitness add-vectors {} FILE`.",
        "Upload them with the command `earwitness add-vectors`.",
    )
    DELETE_VECTORS = (
        "To change the kind, first DELETE /v1/projects/{}/embeddings.",
        "To change the kind, first call project.embeddings.delete().",
        "To change the kind, first run `earwitness delete {} --vectors`.",
        "",
    )
    RUN_CONSENSUS = (
        "Run one with POST /v1/projects/{}/consensus.",
        "Run one with project.consensus.run().",
        "Run one with `earwitness consensus {}`.",
        "Find the labels on the Overview page.",
    )
    OVERRULE = (
        "To overrule theirs, pass replace=true.",
        "To overrule theirs, pass replace=True.",
        "To overrule theirs, pass --replace.",
        "To overrule theirs, rule again.",
    )
    TRAIN = (
        "Train one with POST /v1/projects/{}/models, or name one of an experiment's with `model`.",
        "Train one with project.models.train(), or name one of an experiment's with `model`.",
        "Train one with `earwitness train {}`, or name one of an experiment's with `model`.",
        "Train one on the Models page.",
    )
    PREDICT_MANY = (
        "Send one, or use POST .../predictions/files.",
        "Send one, or use project.predictions.on_files.",
        "Send one.",
        "Send one.",
    )
    GET_ARCHIVE = (
        "Get one from GET .../archive.",
        "Get one from project.archive.",
        "Get one from `earwitness archive PROJECT`.",
        "",
    )
    SEND_KEY = (
        "Send 'Authorization: Bearer KEY', with one from `earwitness keys create`.",
        "Pass `key` or set EARWITNESS_KEY, to one from `earwitness keys create`.",
        "Set EARWITNESS_KEY to one from `earwitness keys create`.",
        "Sign in with one from `earwitness keys create`.",
    )

    def on(self, target: object = "") -> Advice:
        return {"action": self.name.lower(), "target": str(target)}


def sentences(interface: Interface) -> dict[str, str]:
    return {remedy.name.lower(): getattr(remedy, interface) for remedy in Remedy}


def explained(cause: str, advice: Advice | None) -> Explained:
    if advice is None:
        return {"detail": cause}
    fault = Explained(detail=cause, cause=cause, remedy=advice)
    return fault | {"detail": worded(fault, "http")}


def worded(fault: Explained, interface: Interface) -> str:
    """A client may be older than its service, and not know the action."""
    advice = fault.get("remedy")
    if advice is None or (sentence := sentences(interface).get(advice["action"])) is None:
        return fault["detail"]
    return f"{fault['cause']} {sentence.format(advice['target'])}".rstrip()
