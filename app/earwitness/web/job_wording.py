"""What a page says of a job, and where its result is shown."""

from earwitness.db.tables import Document
from earwitness.services.projects.activity import JobWithSettings
from earwitness.web.wording import METHODS, count
from earwitness.wording import model_wording

_STATES = {"queued": "waiting", "succeeded": "done", "cancelled": "cancelled"}
_OUTCOMES = {
    "import": "/import?job={job}",
    "consensus": "",
    "comparison": "#methods",
    "plan": "#plans",
    "training": "/models/{model}",
    "experiment": "/experiments/{experiment}",
    "prediction": "/tag?prediction={prediction}",
    "batch": "/tag?job={job}",
    "check": "/checks/{check}",
    "search": "/similar?job={job}",
}


def details(job: JobWithSettings) -> list[str]:
    """What it works on, and how far it is."""
    return [words for words in (_subject(job), _state(job)) if words]


def _subject(job: JobWithSettings) -> str | None:
    settings = job["settings"]
    match job["kind"]:
        case "training":
            return model_wording.kind(settings["model"])
        case "prediction" | "batch":
            return f"{_recordings(settings)}, with model {settings['model']}"
        case "import" if settings.get("dry_run"):
            return "a dry run"
        case "consensus" if "method" in settings:
            return METHODS[settings["method"]]
    return None


def _recordings(settings: Document) -> str:
    if "clips" in settings:
        return count(len(settings["clips"]), "stored clip") if settings["clips"] else "the stored clips"
    if not (sent := settings.get("files")) or not sent["first"]:
        return "files"
    return f"{sent['first']} and {count(sent['count'] - 1)} more" if sent["count"] > 1 else str(sent["first"])


def _state(job: JobWithSettings) -> str | None:
    done, total, stage = job["progress"]["done"], job["progress"]["total"], job["progress"]["stage"]
    if job["kind"] == "batch" and (result := job["result"]):
        return f"{count(result['predicted'])} tagged, {count(len(result['failed']))} not"
    if job["status"] != "running":
        return _STATES.get(job["status"])
    if job["kind"] == "batch" and total:
        return f"{count(done)} of {count(total)}"
    return f"{stage} {done / total:.0%}" if total else stage


def outcome(job: JobWithSettings) -> str | None:
    """An address in the project. Tagging keeps what it found before it was cancelled."""
    has_result = job["status"] == "succeeded" or job["kind"] == "batch"
    if not has_result or job["kind"] not in _OUTCOMES or job["settings"].get("dry_run"):
        return None
    return _OUTCOMES[job["kind"]].format_map({**(job["result"] or {}), "job": job["id"]})
