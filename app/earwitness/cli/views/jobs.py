"""Jobs."""

from collections.abc import Sequence

from earwitness import replies
from earwitness.cli.session import command
from earwitness.cli.terminal import say, table
from earwitness.remedies import worded

# What a job's result can name, and the command that shows it.
_SHOWN_BY = {"experiment": "experiment", "model": "models"}


def jobs(found: Sequence[replies.Job]) -> None:
    if not found:
        say("There are no jobs.")
    table(
        ("Job", "Project", "Kind", "Status", "Progress", "Started (UTC)"),
        (
            (
                *(str(one["id"]), one["project"], one["kind"], one["status"], _progress(one)),
                one["created_at"][:16].replace("T", " "),
            )
            for one in found
        ),
    )


def job(found: replies.Job) -> None:
    jobs([found])
    result = found["result"] or {}
    if found["error"]:
        say(worded(found["error"], "command"), "red")
    if found["warning"]:
        say(found["warning"], "yellow")
    for made, name in _SHOWN_BY.items():
        if made in result:
            say(f"See: {command(name, found['project'], str(result[made]))}")
    if "consensus" in result:
        say(f"See: {command('annotators', found['project'], '--consensus')} {result['consensus']}")


def started(found: replies.Job) -> None:
    say(f"Started job {found['id']}. Follow it with: earwitness jobs {found['id']} --wait")


def cancelled(found: replies.Job) -> None:
    state = "is cancelled" if found["status"] == "cancelled" else f"had {found['status']} already"
    say(f"Job {found['id']} {state}.")


def workers(found: Sequence[replies.Worker]) -> None:
    if not found:
        say("No worker is running. Start one with: earwitness worker")
    table(
        ("Queue", "Host", "Device"),
        ((one["queue"], one["host"], one["device"] or "starting") for one in found),
    )
    for warning in sorted({f"{one['host']}: {one['warning']}" for one in found if one["warning"]}):
        say(warning, "yellow")


def _progress(found: replies.Job) -> str:
    now = found["progress"]
    if found["status"] != "running":
        return ""
    return now["stage"] + (f" {now['done'] / now['total']:.0%}" if now["total"] else "")
