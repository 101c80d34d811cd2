"""A project's tree of tags. It is stored by slot, so a renamed tag keeps its place. It rewrites no vote."""

from collections.abc import Mapping, Sequence

from earwitness.db.tables import Project
from earwitness.errors import InvalidInput
from earwitness.services.projects.tagset import TagSet
from earwitness.tag_tree import NO_TREE_FOR_ONE_CHOICE, Tree


def named(slots: Sequence[str | None], links: Sequence[Sequence[int]] | None) -> dict[str, str]:
    return {str(slots[child]): str(slots[parent]) for child, parent in links or ()}


def of(project: Project) -> dict[str, str]:
    """The parent of each tag that has one."""
    return named(project.tags, project.parents)


def tree(project: Project) -> Tree:
    """Over the columns of `TagSet(project.tags)`."""
    return Tree.of(TagSet(project.tags).names, of(project)) if project.parents else Tree()


def change(project: Project, changes: Mapping[str, str | None]) -> None:
    """Give tags, as the project spells them, a parent or none."""
    store(project, {child: parent for child, parent in {**of(project), **changes}.items() if parent})


def store(project: Project, parents: Mapping[str, str]) -> None:
    """Replace the tree. The children of a tag that is gone move up to its parent."""
    if parents and project.choice == "single":
        raise InvalidInput(f"{NO_TREE_FOR_ONE_CHOICE} For a tree, use a multiple-choice project.")
    tags = TagSet(project.tags)
    links = sorted(tags.slots[list(link)].tolist() for link in Tree.of(tags.names, parents).links)
    if links != (project.parents or []):
        project.parents = links or None
        project.revision += 1
