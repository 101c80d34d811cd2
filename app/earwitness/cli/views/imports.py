"""How a file was read, and what became of it."""

from earwitness.cli.failures import with_flags
from earwitness.cli.groups import flag_of
from earwitness.cli.session import command
from earwitness.cli.terminal import count, figure, say, some
from earwitness.cli.views import Record, data
from earwitness.formats.options import ReadOptions
from earwitness.wording.conflict_wording import sides

_FLAGS = {name: flag_of(name) for name in [*vars(ReadOptions()), "listened", "include_deleted"]}


def reading(report: Record, columns: bool = True) -> None:
    counts = report["counts"]
    clips, held = count(counts["clips"], "clip"), []
    if counts["answers"]:
        held.append(
            f"{count(counts['answers'], 'answer')} by {count(counts['annotators'], 'annotator')} on {clips}"
        )
    if counts["gold"]:
        held.append(f"gold for {count(counts['gold'], 'clip')}")
    source = ", ".join(filter(None, (report["container"], report["encoding"], report["sheet"])))
    say(f"Read {', with '.join(held) or clips}. Layout: {report['layout']} ({source}).", "bold")
    if columns:
        for role, names in report["columns"].items():
            if names != report["tags"]:
                say(f"  {role.replace('_', ' ').capitalize()} from: {some(names, 6)}")
        if report["tags"]:
            say(f"  {count(len(report['tags']), 'tag')}: {some(report['tags'], 30)}")
    if report["ignored_columns"]:
        say(f"  Ignored: {', '.join(report['ignored_columns'])}")
    if counts["repeats"]:
        say(f"  Later answers that replace the same person's earlier one: {counts['repeats']:,}")
    for sentence in filter(None, (report["unticked"], *report["remarks"])):
        say(f"  {with_flags(sentence, _FLAGS)}")
    for entry in report["skipped"]:
        rows = ", ".join(map(str, entry["rows"][:5])) + (", ..." if entry["count"] > 5 else "")
        say(f"  Skipped {count(entry['count'], 'row')}: {entry['reason']} (row {rows})", "yellow")


def imported(project: str, result: Record) -> None:
    reading(result["report"])
    dry, choice = result["dry_run"], result.get("new_project")
    if choice:
        say(f"{'--create would make' if dry else 'Created'} the {choice}-choice project {project}.")
    if "created" in result:
        _stored(result)
    if dry:
        say("This was a dry run, so nothing was stored.", "bold")
    elif data.has_audio(result["matches"]):
        data.matches(result["matches"])
    elif result["created"]:
        say(f"Next: {command('annotators', project)}", "dim")


def _stored(result: Record) -> None:
    if result["tags_added"] and not result.get("new_project"):
        say(f"New tags: {some(result['tags_added'], 30)}.")
    for what, part in (("Answers", result), ("Gold", result["gold"])):
        if part["created"] or part["updated"] or part["unchanged"]:
            new, changed, same = (figure(part[field]) for field in ("created", "updated", "unchanged"))
            say(f"{what}: {new} new, {changed} changed, {same} the same.")
        if part["conflicts"]:
            fix = " To import it, pass --on-conflict replace or keep." if result["dry_run"] else ""
            say(f"The file contradicts {count(part['conflicts'], 'stored vote')}.{fix}", "yellow")
        for example in part["conflict_examples"][:5]:
            voter, (stored, sent) = example["annotator"] or "gold", sides(example)
            say(f"  {example['clip']}: {voter} had said {stored}, and the file has {sent}")
    if (clips := result["clips"])["described"]:
        kept = f" Kept as stored, against the file: {clips['kept']:,}." if clips["kept"] else ""
        say(f"Splits and groups: {count(clips['described'], 'clip')}, {clips['updated']:,} changed.{kept}")
