"""The tree of tags that a file brings. It adds to the project's, and never changes a parent there."""

from sqlalchemy.orm import Session

from earwitness.db.tables import Import, Project
from earwitness.errors import InvalidInput
from earwitness.formats.report import Report
from earwitness.services.projects import aliases, parents
from earwitness.tag_tree import Tree

SHOWN = 3


def store(session: Session, project: Project, report: Report, entry: Import) -> dict[str, str]:
    """Return the parents that were set. The report's remarks say what became of the others."""
    tags, before = aliases.SentTags(session, project), parents.of(project)
    made, refused = dict[str, str](), []
    sent = {
        tags.names[child]: tags.names[parent]
        for child, parent in (map(tags.find, link) for link in report["parents"].items())
        if child is not None and parent is not None and child != parent  # they may have been merged
    }
    tree = parents.tree(project) if sent else Tree()
    for child, parent in sent.items():
        if child in before:
            if tags.column(parent) not in tree.ancestors(tags.column(child)):
                refused.append(
                    f"{child!r} as a kind of {parent!r}, but the project has it under {before[child]!r}"
                )
        elif _is_above(child, parent, before | made):
            refused.append(f"{child!r} as a kind of {parent!r}, but the project has it above that")
        else:
            made[child] = parent
    try:
        parents.change(project, made)
    except InvalidInput as error:
        raise InvalidInput(
            f"{error} Nothing was stored. Set `ignore_tree` to import the votes alone."
        ) from None
    if made:
        entry.counts = {**entry.counts, "parents": _slots(project, made)}
    if refused:
        report["remarks"].append(
            f"The project's tree stays where the file's differs, for {len(refused):,} of its tags. "
            f"The file has {'; '.join(refused[:SHOWN])}. To follow the file, change the tag's parent."
        )
    return made


def take_back(project: Project, entry: Import) -> None:
    """A parent that has been changed since stays."""
    made = entry.counts.get("parents", [])
    parents.store(
        project, parents.named(project.tags, [link for link in project.parents or [] if link not in made])
    )


def _slots(project: Project, made: dict[str, str]) -> list[list[int]]:
    return [link for link in project.parents or [] if project.tags[link[0]] in made]


def _is_above(tag: str, other: str, above: dict[str, str]) -> bool:
    while other in above and other != tag:
        other = above[other]
    return other == tag
