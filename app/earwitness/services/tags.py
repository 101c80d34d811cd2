"""Adding, renaming and deleting a project's tags."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.db.tables import Annotation, Clip, Gold, Project
from earwitness.errors import Conflict, InvalidInput, NotFound, TooLarge
from earwitness.names import clean_name, tag_key, unknown_tag
from earwitness.services.tagset import TagSet


def add(project: Project, names: Sequence[str], max_tags: int) -> None:
    """Add the tags that the project lacks. Nobody has been asked about them yet."""
    given: dict[str, str] = {}
    for name in map(_clean, names):
        if given.setdefault(tag_key(name), name) != name:
            raise InvalidInput(
                f"{given[tag_key(name)]!r} and {name!r} are the same tag, "
                "because tags match regardless of case and with '_' for a space. Keep one."
            )
    tags = TagSet(project.tags)
    new = [name for name in given.values() if tags.find(name) is None]
    if len(tags) + len(new) > max_tags:
        raise TooLarge(
            f"A project may have {max_tags} tags (EARWITNESS_MAX_TAGS), not {len(tags) + len(new)}."
        )
    if new:
        project.tags = [*project.tags, *new]
        project.revision += 1


def rename(project: Project, name: str, new_name: str) -> str:
    tags, new_name = TagSet(project.tags), _clean(new_name)
    column = find(tags, name)
    if tags.find(new_name) not in (None, column):
        raise Conflict(f"Another tag matches {new_name!r}. Choose another name.")
    _set_slot(project, tags.slots[column], new_name)
    return new_name


def remove(session: Session, project: Project, name: str) -> None:
    tags = TagSet(project.tags)
    column = find(tags, name)
    if project.choice == "single":
        for table in (Annotation, Gold):
            choices = select(table.yes).join(Clip).where(Clip.project_id == project.id).distinct()
            if tags.unpack(session.scalars(choices).all())[:, column].any():
                raise Conflict(
                    f"Some answers or gold chose {name!r}, and would be left with no choice. "
                    "Change or delete them first."
                )
    _set_slot(project, tags.slots[column], None)
    project.revision += 1


def find(tags: TagSet, name: str) -> int:
    column = tags.find(name)
    if column is None:
        raise NotFound(unknown_tag(name, tags.names))
    return column


def _clean(name: str) -> str:
    name = clean_name(name, "tag")
    if not tag_key(name):
        raise InvalidInput(f"The tag name {name!r} is empty, because '_' stands for a space.")
    return name


def _set_slot(project: Project, slot: int, name: str | None) -> None:
    project.tags = [name if index == slot else old for index, old in enumerate(project.tags)]
