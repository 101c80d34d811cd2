"""What a user can do about an error. It travels as data, and each interface has its own words for it."""

from enum import Enum
from typing import Literal, NamedTuple, get_args

from earwitness.replies import Advice, Explained

Interface = Literal["http", "client", "command", "page"]
_REPLACE = "replace=true", "replace=True", "--replace"


class _Wording(NamedTuple):
    sentence: str  # `{}` stands for the call
    calls: tuple[str, str, str]  # in HTTP, the client and a command: `{}` is the target, and "" says nothing
    page: str = ""  # a sentence of its own, since a page has no calls


class Remedy(_Wording, Enum):
    LIST_PROJECTS = "{} lists them.", ("GET /v1/projects", "client.projects()", "`earwitness projects`")
    LIST_JOBS = "{} lists them.", ("GET /v1/jobs", "client.jobs.list()", "`earwitness jobs`")
    LIST_RULINGS = "{} lists them.", ("GET .../rulings", "project.rulings.list()", "")
    CANCEL_JOB = (
        "First {}.",
        ("POST /v1/jobs/{}/cancel", "call client.jobs.cancel({})", "run `earwitness cancel {}`"),
        "Cancel it first.",
    )
    ADD_TAGS = (
        "Add them with {}.",
        ("POST /v1/projects/{}/tags", "project.tags.add", "`earwitness add-tags {} TAG...`"),
        "Add them on the Overview page.",
    )
    SEND_VOTES = (
        "Send some with {}.",
        ("POST /v1/projects/{}/annotations", "project.import_table", "`earwitness import {} FILE`"),
        "Send some on the Import page.",
    )
    SEND_GOLD = (
        "Add gold with {}.",
        ("POST /v1/projects/{}/gold", "project.gold.add", "`earwitness import {} FILE --kind gold`"),
        "Add gold on the Import page.",
    )
    SEND_AUDIO = (
        "Upload audio with {}, under the names that the votes use.",
        ("POST /v1/projects/{}/clips", "project.clips.upload", "`earwitness upload {} FOLDER`"),
        "Upload audio on the Import page, under the names that the votes use.",
    )
    REPLACE_AUDIO = (
        "To replace it, pass {}.",
        _REPLACE,
        "To replace it, use the command `earwitness upload --replace`.",
    )
    DISCARD_AUDIO = (
        "To keep only that of the clip that stays, pass {}.",
        ("discard_audio=true", "discard_audio=True", "--discard-audio"),
    )
    SEND_VECTORS = (
        "Upload them with {}.",
        ("POST /v1/projects/{}/embeddings", "project.embeddings.upload", "`earwitness add-vectors {} FILE`"),
        "Upload them with the command `earwitness add-vectors`.",
    )
    DELETE_VECTORS = (
        "To change the kind, first {}.",
        (
            "DELETE /v1/projects/{}/embeddings",
            "call project.embeddings.delete()",
            "run `earwitness delete {} --vectors`",
        ),
    )
    RUN_CONSENSUS = (
        "Run one with {}.",
        ("POST /v1/projects/{}/consensus", "project.consensus.run()", "`earwitness consensus {}`"),
        "Find the labels on the Overview page.",
    )
    OVERRULE = "To overrule theirs, pass {}.", _REPLACE, "To overrule theirs, rule again."
    TRAIN = (
        "Train one with {}, or name one of an experiment's with `model`.",
        ("POST /v1/projects/{}/models", "project.models.train()", "`earwitness train {}`"),
        "Train one on the Models page, or choose one there.",
    )
    SCAN_STORED = (
        "Scan them with {}.",
        (
            "POST /v1/projects/{}/predictions/clips",
            "project.predictions.on_clips()",
            "`earwitness predict {} --stored`",
        ),
        "Scan the stored recordings first.",
    )
    PREDICT_MANY = (
        "Send one{}",
        (", or use POST .../predictions/files.", ", or use project.predictions.on_files.", "."),
        "Send one.",
    )
    RENEW_OR_ALLOW_STALE = (
        "Run a new one, or pass {} to have the datasheet say so.",
        ("allow_stale=true", "allow_stale=True", "--allow-stale"),
        "Refresh the results first.",
    )
    RESTORE = (
        "Restore it with {}.",
        ("POST /v1/archives", "client.restore", "`earwitness unarchive FILE`"),
        "Restore it on the list of projects.",
    )
    IMPORT_TABLE = (
        "If it holds votes, send it with {}.",
        ("POST .../imports", "project.import_table", "`earwitness import PROJECT FILE`"),
        "If it holds votes, drop it under Annotations on the Import page.",
    )
    GET_ARCHIVE = "Get one from {}.", ("GET .../archive", "project.archive", "`earwitness archive PROJECT`")
    SEND_KEY = (
        "{} one from `earwitness keys create`.",
        (
            "Send 'Authorization: Bearer KEY', with",
            "Pass `key` or set EARWITNESS_KEY, to",
            "Set EARWITNESS_KEY to",
        ),
        "Sign in with one from `earwitness keys create`.",
    )

    def wording(self, interface: Interface) -> str:
        if interface == "page":
            return self.page
        call = self.calls[get_args(Interface).index(interface)]
        return call and self.sentence.format(call)

    def on(self, target: object = "") -> Advice:
        return {"action": self.name.lower(), "target": str(target)}


def sentences(interface: Interface) -> dict[str, str]:
    return {remedy.name.lower(): remedy.wording(interface) for remedy in Remedy}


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
