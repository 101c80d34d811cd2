"""Why a file that was read well cannot be stored in its project."""

from collections.abc import Mapping

from earwitness.answers import YES
from earwitness.db.tables import Project
from earwitness.errors import Conflict, InvalidInput
from earwitness.formats.cells.headers import listing
from earwitness.formats.one_file import Reading
from earwitness.names import unknown_tag
from earwitness.services.projects import tags
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes.merged import Merged
from earwitness.wording.conflict_wording import sides


def add_tags(project: Project, reading: Reading, allowed: bool, max_tags: int) -> list[str]:
    known = TagSet(project.tags)
    new = [name for name in reading.report["tags"] if known.find(name) is None]
    if new and not allowed:
        others = f" It is one of {len(new)} that the project lacks." if len(new) > 1 else ""
        raise InvalidInput(
            f"{_place_of(new[0], reading)}{unknown_tag(new[0], known.names)}{others} Nothing was stored. "
            "Correct the file, or set `create_tags` to add its tags to the project."
        )
    tags.add(project, new, max_tags)
    return new


def _place_of(tag: str, reading: Reading) -> str:
    """Name the first row that ticks a tag, unless the tag is a column's header."""
    answers = reading.answers or reading.gold
    if answers and answers.events is not None and "row" in answers.events:
        for mark in answers.events.filter(tag=tag).head(1).rows(named=True):
            return f"Row {mark['row']}" + (f" of {mark['file']!r}: " if mark.get("file") else ": ")
    if answers is None or answers.rows is None or reading.report["layout"] in ("wide", "sonyc"):
        return ""
    rows = answers.rows[answers.votes[:, answers.tags.index(tag)] == YES]
    return f"Row {rows.min()}: " if len(rows) else ""


def check_unasked(unasked: Mapping[str, tuple[int, int]], what: str) -> list[str]:
    """An old answer sent again is no vote on a later tag. But to keep only the yeses would be wrong."""
    unasked = {tag: counts for tag, counts in unasked.items() if counts[1]}
    for tag, (ticked, silent) in unasked.items():
        if ticked:
            raise InvalidInput(
                f"The file ticks {tag!r} in {ticked:,} stored {what} that were not asked about it, and "
                f"does not say whether {silent:,} others were listened to again. Nothing was stored. Set "
                "`asked` to all to count those as no. First remove any rows that were not listened to again."
            )
    if not unasked:
        return []
    most = max(silent for _, silent in unasked.values())
    return [
        f"Up to {most:,} stored {what} were never asked about {listing(list(unasked))}, and stay so. "
        "Set `asked` to all if a missing tick is a no there too."
    ]


def of_conflicts(merged: Merged, what: str) -> Conflict:
    first = merged.examples[0]
    whose = "" if first["annotator"] is None else f" by {first['annotator']!r}"
    vote = "marks of" if first.get("marks") else "yes to" if first["stored"] else "no to"
    return Conflict(
        f"The file would change {merged.conflicts} stored {what}, such as the "
        f"{vote} {first['tag']!r} on {first['clip']!r}{whose}, where the file has {sides(first)[1]}. "
        "Nothing was stored. "
        "Set `on_conflict` to 'replace' to take the file's, or to 'keep' to leave the stored ones."
    )
