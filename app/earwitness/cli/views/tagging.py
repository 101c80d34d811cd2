"""Models, experiments and predictions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from earwitness import replies
from earwitness.cli.session import command
from earwitness.cli.terminal import SHOWN_ROWS, count, figure, note, say, some, table
from earwitness.cli.views.data import skipped
from earwitness.cli.views.results import left_out, scored
from earwitness.remedies import worded
from earwitness.services.models import comparing, headline
from earwitness.wording import model_wording

if TYPE_CHECKING:
    from earwitness.client.replies import Batch


def model(found: replies.Model) -> None:
    training, active = found["training"], " Predictions use it." if found["active"] else ""
    kind = ", ".join([_network(found), found["settings"]["setup"], *model_wording.choices(found["settings"])])
    say(f"Model {found['id']}: {kind}.{active}", "bold")
    if setback := model_wording.setback(found):
        say(f"{setback} `earwitness models PROJECT ID --pin` chooses a model.", "yellow")
    say("Clips: " + ", ".join(f"{number:,} {split}" for split, number in training["clips"].items()) + ".")
    if device := found["provenance"].get("device"):
        say(f"Trained on {device}.")
    left_out(found["settings"]["exclude"])
    for reason, number in training["left_out"].items():
        if number:
            say(f"Left out {count(number, 'clip')}: {reason.replace('_', ' ')}.", "yellow")
    if unlearned := training["chosen"]["unlearned_tags"]:
        say(f"Not learned, for lack of both yes and no votes: {', '.join(unlearned)}.", "yellow")
    if found["thresholds"] != found["trained_thresholds"]:
        say("Its thresholds have been changed. These scores are at the trained ones.", "yellow")
    if found["stale"]:
        say("The project has changed since it was trained.", "yellow")
    lead = found["headline"]
    _warn(lead["warnings"])
    if not lead["clips"]:
        return
    name, scores = lead["reference"], found["metrics"]["test"][lead["reference"]]
    if lead["enough_clips"]:
        figures = scores["macro"]["f1"], scores["micro"]["f1"], _interval(**scores["map"])
        table(
            ("Test clips against", "Clips", "Macro F1", "Micro F1", "mAP (95%)", "Accuracy"),
            [(name, lead["clips"], *figures, "" if scores.get("accuracy") is None else scores["accuracy"])],
        )
    say()
    table(
        (f"Tag, against {name}", "Clips", "Precision", "Recall", "F1", "Threshold"),
        (
            (
                tag,
                row["positives"],
                row["precision"],
                row["recall"],
                row["f1"],
                found["trained_thresholds"].get(tag),
            )
            for tag, row in scores["tags"].items()
        ),
    )


def models(project: str, found: Sequence[replies.Model]) -> None:
    reference = comparing.shared_reference(one["metrics"].get("test", {}) for one in found)

    def test_scores(one: replies.Model) -> tuple[float | None, float | None, str]:
        scores = one["metrics"].get("test", {}).get(reference)
        if scores and headline.enough(scores):
            return scores["macro"]["f1"], scores["map"]["value"], reference
        return None, None, "too few clips"

    if not found:
        say(f"There are no models. Next: {command('train', project)}")
    table(
        ("Model", "Name", "Backbone", "Setup", "Macro F1", "mAP", "Against", "Other settings", ""),
        (
            (
                *(
                    str(one["id"]),
                    one["name"] or "",
                    _network(one),
                ),
                one["settings"]["setup"],
                *test_scores(one),
                ", ".join(model_wording.choices(one["settings"])),
                ", ".join(state for state in ("active", "stale") if one[state]),
            )
            for one in found
        ),
    )


def experiment(found: replies.Experiment) -> None:
    partial = "" if found["complete"] else " Some of its models are still to come, or failed."
    say(f"Experiment {found['id']}, on the test clips.{partial}", "bold")
    _warn(warnings := found["headline"]["warnings"])
    table(
        ("Against", "Backbone", "Setup", "Model", "Clips", "Macro F1", "Micro F1", "mAP (95%)"),
        (
            (
                *(row["reference"], row["backbone"], row["setup"], str(row["model"]), row["clips"]),
                *(row["macro_f1"], row["micro_f1"], _interval(row["map"], row["map_low"], row["map_high"])),
            )
            for row in found["results"]
        ),
    )
    per_tag = found["per_tag_f1"]
    say()
    _warn([warning for warning in per_tag["warnings"] if warning not in warnings])
    table(
        (
            f"F1 against {per_tag['reference']}",
            "Clips",
            *(f"{s['backbone']} {s['setup']}" for s in per_tag["series"]),
        ),
        zip(
            per_tag["tags"],
            per_tag["positives"],
            *(series["f1"] for series in per_tag["series"]),
            strict=True,
        ),
    )


def prediction(found: replies.Prediction) -> None:
    length = "" if found["duration"] is None else f"{found['duration']:,.1f} s, "
    say(f"{found['name']} ({length}model {found['model']}): {some(found['tags'], 50)}", "bold")
    _warn(found["notices"])
    best = sorted(found["scores"].items(), key=lambda pair: -pair[1])[: max(10, len(found["tags"]))]
    table(
        ("Tag", "Score", ""), ((tag, score, "heard" if tag in found["tags"] else "") for tag, score in best)
    )
    events = found["events"]
    if any(event["end"] - event["start"] < (found["duration"] or 0) for event in events):
        say()
        table(
            ("From (s)", "To (s)", "Event", "Score"),
            ((event["start"], event["end"], event["tag"], event["score"]) for event in events[:SHOWN_ROWS]),
        )
        if len(events) > SHOWN_ROWS:
            say(f"Of {len(events):,} events. --raven, --audacity and --json give them all.", "dim")


def predictions(batch: "Batch", limit: int | None) -> None:
    found = batch["predictions"]
    table(
        ("Recording", "Seconds", "Tags"),
        (
            (
                one["name"],
                one["duration"],
                ", ".join(scored([tag], one["scores"]) for tag in one["tags"]) or "(none)",
            )
            for one in found[:limit]
        ),
    )
    more = " --limit 0 shows them all, and --output writes them." if len(found[:limit]) < len(found) else ""
    say(f"Tagged {count(len(found), 'recording')}.{more}")
    unlike = [f"{one['name']}: {notice}" for one in found for notice in one["notices"]]
    _warn(unlike[:SHOWN_ROWS])
    if len(unlike) > SHOWN_ROWS:
        _warn([f"And {count(len(unlike) - SHOWN_ROWS, 'more notice')}. --json gives them all."])
    skipped(batch["skipped"])


def failures(batch: "Batch") -> None:
    for failure in batch["failed"]:
        note(f"Not tagged: {failure['name']}: {worded(cast(replies.Explained, failure), 'command')}", "red")


def _network(found: replies.Model) -> str:
    return str(found["settings"]["backbone"] + "+finetune" * found["settings"]["finetune"])


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        say(warning, "yellow")


def _interval(value: float | None, low: float | None, high: float | None) -> str:
    return figure(value) + ("" if low is None else f" ({figure(low)} to {figure(high)})")
