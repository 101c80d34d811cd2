"""Projects, uploads, and how votes and audio match."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import cast, get_args

from earwitness import replies
from earwitness.choices import Mendable
from earwitness.cli.session import command
from earwitness.cli.terminal import SHOWN_ROWS, count, say, some, table
from earwitness.cli.views import results
from earwitness.remedies import worded


def created(project: replies.Project) -> None:
    tags = f"the tags {some(project['tags'], 50)}" if project["tags"] else "no tags yet"
    say(f"Created the {project['choice']}-choice project {project['name']}, with {tags}.")
    say(f"Next: {_first_step(project['name'], with_audio=False)}", "dim")


def _first_step(project: str, with_audio: bool) -> str:
    collect = command("invite", project, "NAME") if with_audio else command("upload", project, "FOLDER")
    return f"{command('import', project, 'FILE')}, or to collect votes: {collect}"


def projects(found: Sequence[replies.Project]) -> None:
    if not found:
        say("There are no projects. Make one with: earwitness import NAME FILE --create")
    table(
        ("Project", "Choice", "Tags", "Clips", "Annotators", "Answers", "Created"),
        (
            (
                *(project["name"], project["choice"], len(project["tags"])),
                *(
                    project["counts"]["clips"],
                    project["counts"]["annotators"],
                    project["counts"]["annotations"],
                ),
                project["created_at"][:10],
            )
            for project in found
        ),
    )


def tag_tree(tags: Sequence[replies.Tag]) -> None:
    children = defaultdict(list)
    for tag in tags:
        children[tag["parent"]].append(tag["name"])

    def branch(parent: str | None, depth: int) -> None:
        for name in children[parent]:
            say("  " * depth + name)
            branch(name, depth + 1)

    branch(None, 0) if tags else say("There are no tags yet.")


def kind_of(tag: replies.Tag) -> None:
    say(f"{tag['name']!r} is a kind of {repr(tag['parent']) if tag['parent'] else 'no other tag'}.")


def status(
    project: replies.Project, page: str, found: replies.Matches, health: replies.Health | None
) -> None:
    say(f"{project['name']} ({project['choice']} choice): {results.sizes(project['counts'])}.", "bold")
    say(page, "dim")
    if health:
        say()
        results.health(health)
        say()
    else:
        say(f"Tags: {some(project['tags'], 50)}.")
    if not project["counts"]["annotations"]:
        say(f"There are no votes yet. Next: {_first_step(project['name'], has_audio(found))}")
    elif not has_audio(found):
        say(f"No audio yet. To train a tagger: {command('upload', project['name'], 'FOLDER')}")
    else:
        matches(found)


def uploaded(items: Sequence[replies.Uploaded], found: replies.Matches) -> None:
    statuses = Counter(item["status"] for item in items)
    say(f"Uploaded {count(statuses['created'], 'file')}; {statuses['unchanged']:,} stored already.", "bold")
    skipped([item["name"] for item in items if item["status"] == "skipped"])
    if rejected := [item for item in items if item["status"] == "rejected"]:
        say(f"Rejected {count(len(rejected), 'file')}:", "red")
        for item in rejected[:SHOWN_ROWS]:
            say(f"  {item['name']}: {worded(cast(replies.Explained, item), 'command')}")
        if len(rejected) > SHOWN_ROWS:
            say("  --json lists them all.")
    matches(found)


def skipped(names: Sequence[str]) -> None:
    if names:
        say(f"Skipped {count(len(names), 'file')} not named like audio: {some(names, 5)}.", "dim")


def has_audio(found: replies.Matches) -> bool:
    return bool(found["matched"] or found["cut_recordings"] or found["audio_without_votes"]["count"])


def matches(found: replies.Matches) -> None:
    say(f"Clips with both votes and audio: {found['matched']:,}.")
    if found["cut_recordings"]:
        say(f"Recordings that are labelled only through their segments: {found['cut_recordings']:,}.", "dim")
    unheard = found["audio_without_votes"]["causes"]
    if waiting := sum(cause["count"] for cause in unheard if cause["cause"] == "no-similar-name"):
        say(f"Audio that has no votes yet: {count(waiting, 'clip')}.", "dim")
    for title, causes in {
        "Votes without audio": found["votes_without_audio"]["causes"],
        "Audio without votes": [cause for cause in unheard if cause["cause"] != "no-similar-name"],
    }.items():
        if causes:
            say(f"{title}: {count(sum(cause['count'] for cause in causes), 'clip')}.", "yellow")
        for cause in causes:
            examples = [
                example["name"] + (f" (like {example['similar']})" if example["similar"] else "")
                for example in cause["examples"][:3]
            ]
            say(f"  {cause['count']:,}: {cause['detail']}")
            say(f"    Such as {', '.join(examples)}", "dim")
    if any(cause["cause"] in get_args(Mendable) for cause in found["votes_without_audio"]["causes"]):
        say("To accept the suggested matches: earwitness accept-matches PROJECT")
    for cause in found["votes_without_audio"]["causes"]:
        extension = PurePosixPath(cause["examples"][0]["similar"] or "").suffix
        if cause["cause"] == "missing-extension" and extension:
            say(f"Or import the votes again with --clip-extension {extension}")


def clips(found: Sequence[replies.Clip], has_more: bool) -> None:
    if not found:
        say("No clip matches.")
    table(
        ("Clip", "Answers", "Seconds", "Split", "Group"),
        (
            (
                *(clip["name"], clip["annotations"]),
                clip["audio"]["duration"] if clip["audio"] else "no audio",
                *(clip["split"] or "", clip["group"] or ""),
            )
            for clip in found
        ),
    )
    if has_more:
        say("There are more. --limit 0 lists all.", "dim")
