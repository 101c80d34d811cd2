"""What a consensus says about tags and clips."""

from collections.abc import Mapping, Sequence

from earwitness import replies
from earwitness.cli.session import command
from earwitness.cli.terminal import count, figure, say, some, table
from earwitness.cli.views import Record, agreement, events

NEAR_MISS = 0.2  # a tag that is not chosen is still shown from this probability up


def sizes(counts: replies.Counts) -> str:
    people, clips = count(counts["annotators"], "annotator"), count(counts["clips"], "clip")
    return f"{count(counts['annotations'], 'answer')}, {people}, {clips}"


def consensus(project: str, run: replies.Consensus, found: replies.Health) -> None:
    say(f"Consensus {run['id']} ({run['settings']['method']}): {sizes(run['counts'])}.", "bold")
    left_out(run["left_out"]["annotators"])
    if dropped := run["left_out"]["clips"]:
        say(f"That leaves {count(dropped, 'clip')} that only they heard with no label.", "yellow")
    health(found)
    convergence(run["convergence"])
    say(f"Next: {command('annotators', project)}, or labels, review or export", "dim")


def convergence(found: replies.Convergence | None) -> None:
    if found and found["converged"]:
        say(f"The fit converged in {count(found['rounds'], 'round')}.", "dim")
    elif found:
        moving = f"{found['change']:.2%} of the probability was still moving"
        say(f"The fit stopped after {count(found['rounds'], 'round')}, when {moving}.", "yellow")


def left_out(names: Sequence[str]) -> None:
    if names:
        say(f"Left out the answers of {some(names)}.", "yellow")


def health(found: replies.Health) -> None:
    tags(found["tags"])
    if "agreement" in found:
        agreement.overall(found["agreement"])
    events.on_gold(found.get("events_on_gold"))
    if alone := found["isolated_annotators"]:
        say(f"Annotators who overlap with nobody, so that nothing checks them: {some(alone)}.", "yellow")


def tags(found: Mapping[str, replies.TagCounts]) -> None:
    table(
        ("Tag", "Prevalence", "Yes", "Votes", "Clips", "Marks", "Events", "Alike", "AC1", "Agreement"),
        (
            (
                tag,
                _percent(row["prevalence"]),
                row["yes"],
                row["votes"],
                row["clips"],
                *_timed(row),
                *_alike(row),
                row["alpha"],
            )
            for tag, row in found.items()
        ),
    )
    say("Agreement is Krippendorff's alpha: 1 is full, and 0 is chance.", "dim")
    if any("agreement" in row for row in found.values()):
        say("A rare tag can have a low alpha though most votes are alike. Gwet's AC1 allows for that.", "dim")
    if any("events" in row for row in found.values()):
        say("For a tag that is mostly marked in time, it is the agreement from instant to instant.", "dim")


def _alike(tag: replies.TagCounts) -> tuple[str, float | str | None]:
    own = tag.get("agreement")
    return (_percent(own["raw"]["value"]), own["ac1"]["value"]) if own else ("", "")


def _timed(tag: replies.TagCounts) -> tuple[int | str, int | str]:
    return (tag["events"]["marks"], tag["events"]["events"]) if "events" in tag else ("", "")


def labels(found: Sequence[replies.Label]) -> None:
    def near_misses(label: replies.Label) -> list[str]:
        chances = label["probabilities"]
        return [tag for tag in chances if (chances[tag] or 0) >= NEAR_MISS and tag not in label["tags"]]

    table(
        ("Clip", "Tags", "Perhaps"),
        (
            (
                label["clip"],
                scored(label["tags"], label["probabilities"]) or "(none)",
                scored(near_misses(label), label["probabilities"]),
            )
            for label in found
        ),
    )


def scored(names: Sequence[str], scores: Mapping[str, float | None]) -> str:
    return ", ".join(f"{tag} {figure(scores[tag])}" for tag in sorted(names, key=lambda t: -(scores[t] or 0)))


def explanation(label: replies.ExplainedLabel) -> None:
    say(f"{label['clip']}: {some(label['tags'], 50)}", "bold")
    quiet = []
    for tag, reason in label["reasons"].items():
        raised = tag in label["tags"] or any(vote["vote"] for vote in reason["votes"])
        if not raised and len(label["reasons"]) > 1:
            quiet.append(tag)
            continue
        gold = "" if reason["gold"] is None else f" Gold says {_word(reason['gold'])}."
        say()
        say(
            f"{tag}: {_word(tag in label['tags'])}, probability {figure(label['probabilities'][tag])}.{gold}",
            "bold",
        )
        rows = [
            (one["annotator"], _word(one["vote"]), one["log_odds"], _note(one)) for one in reason["votes"]
        ]
        rows += [(f"({term['name']})", "", term["log_odds"], term["meaning"]) for term in reason["terms"]]
        if reason["log_odds"] is not None:
            rows.append(("(sum)", "", reason["log_odds"], "The log-odds of the probability"))
        table(("Annotator", "Vote", "Log-odds", ""), rows)
    if quiet:
        say()
        say(f"Nobody said yes to: {some(quiet, 30)}.", "dim")


def _note(vote: replies.Vote) -> str:
    if vote["note"] == "copy":
        return f"Not counted: a copy of {vote['copy_of'] or 'another account'}'s"
    if vote["note"] == "marks":
        return "From their marks on the recording" if vote["counted"] else "Not in this consensus"
    if vote["note"] == "tree":
        return "From their vote on a tag above or below" if vote["counted"] else "not counted"
    if vote["note"]:
        return f"Weighed by their answers {vote['note'].removesuffix('-change')} they changed"
    return "" if vote["counted"] else "not counted"


def review(project: str, items: Sequence[replies.ReviewItem]) -> None:
    if not items:
        return say("No label is in doubt.")
    table(
        ("Clip", "Tag", "Label", "Probability"),
        ((item["clip"], item["tag"], _word(item["label"]), item["probability"]) for item in items),
    )
    return say(f"Settle one with: {command('rule', project, 'CLIP --yes TAG')}", "dim")


def plan(found: replies.Plan, assignments: Sequence[replies.Assignment]) -> None:
    short = " Too few clips and annotators are left to pair." if found["size"] < found["budget"] else ""
    say(f"Plan {found['id']}: {count(found['size'], 'answer')} to order, most useful first.{short}", "bold")
    if newcomers := found.get("newcomers"):
        say(f"It gives work to {count(newcomers, 'annotator')} with no answers yet.", "yellow")
    if found["pending"]:
        waiting = f"It comes on top of {count(found['pending'], 'answer')} that earlier plans still wait for."
        say(f"{waiting} If you did not order those, delete the plans or pass --ignore-pending.", "yellow")
    table(
        ("Clip", "Annotator", "Gain", "Ask about"),
        (
            (row["clip"], row["annotator"], row["gain"], some(row["asked"]) if "asked" in row else "")
            for row in assignments
        ),
    )
    if len(assignments) < found["size"]:
        say(f"These are the first {len(assignments):,}. The whole plan goes to --output.", "dim")


def comparison(found: Record) -> None:
    def versus(gap: Record | None) -> str:
        return f"{gap['value']:+.1%} ({gap['low']:+.1%} to {gap['high']:+.1%})" if gap else "-"

    say(f"Scored on {count(found['labels'], 'gold label')} of {count(found['clips'], 'clip')}.", "bold")
    table(
        ("Method", "Wrong", "Error", "Brier", "F1", "Error against majority (95%)", "Against the default"),
        (
            (
                *(row["method"], row["wrong"], _percent(row["error_rate"]), figure(row["brier"], 3)),
                *(row["f1"], versus(row["versus_majority"]), versus(row.get("versus_default"))),
            )
            for row in found["methods"]
        ),
    )
    say(found["verdict"])


def _percent(share: float | None) -> str:
    return f"{'-' if share is None else f'{share:.1%}':>6}"


def _word(vote: bool) -> str:
    return "yes" if vote else "no"
