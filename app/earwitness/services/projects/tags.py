"""Adding, changing and deleting a project's tags."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.bulk import chunks
from earwitness.db.tables import Alias, Annotation, Clip, Gold, Project, Ruling
from earwitness.errors import Conflict, InvalidInput, NotFound, TooLarge
from earwitness.names import addressable, clean_name, tag_key, unknown_tag
from earwitness.services.audio import audio_links
from earwitness.services.projects import aliases, name_lookup, parents
from earwitness.services.projects.tagset import TagSet


def add(project: Project, names: Sequence[str], max_tags: int) -> None:
    """Add the tags that the project lacks. Nobody has been asked about them yet."""
    tags = TagSet(project.tags)
    new = [addressable(name, "tag") for name in distinct(names) if tags.find(name) is None]
    check_count(len(tags) + len(new), max_tags)
    if new:
        project.tags = [*project.tags, *new]
        project.revision += 1


def distinct(names: Sequence[str]) -> list[str]:
    given: dict[str, str] = {}
    for name in map(_clean, names):
        if given.setdefault(tag_key(name), name) != name:
            raise InvalidInput(
                f"{given[tag_key(name)]!r} and {name!r} are the same tag, "
                "because tags match regardless of case and with '_' for a space. Keep one."
            )
    return list(given.values())


def check_count(count: int, max_tags: int) -> None:
    if count > max_tags:
        raise TooLarge(f"A project may have {max_tags} tags (EARWITNESS_MAX_TAGS), not {count}.")


def add_sent(session: Session, project: Project, names: Sequence[str], max_tags: int) -> dict[str, str]:
    """An alias is a tag that the project has. Returns the tag that each of those stands for."""
    renamed = aliases.find(session, project, "tag", names)
    add(project, [name for name in names if name not in renamed], max_tags)
    return renamed


def rename(session: Session, project: Project, name: str, new_name: str) -> str:
    tags, new_name = TagSet(project.tags), addressable(_clean(new_name), "tag")
    column = find(session, project, name)
    if tags.find(new_name) not in (None, column):
        raise Conflict(f"Another tag matches {new_name!r}. Choose another name, or merge the two.")
    aliases.add(session, project, "tag", [(tags.names[column], int(tags.slots[column]))])
    aliases.release(session, project, "tag", [new_name])
    _set_slot(project, tags.slots[column], new_name)
    return new_name


def set_parent(session: Session, project: Project, name: str, parent: str | None) -> None:
    names = TagSet(project.tags).names
    child, above = names[find(session, project, name)], None
    if parent is not None:
        renamed = aliases.find(session, project, "tag", [parent])
        above = names[TagSet(project.tags).column(renamed.get(parent, parent))]
    parents.change(project, {child: above})


def listed(project: Project) -> list[replies.Tag]:
    above = parents.of(project)
    return [{"name": name, "parent": above.get(name)} for name in TagSet(project.tags).names]


def in_tree_order(project: Project) -> list[replies.Tag]:
    """Each tag is followed by its descendants."""
    every, tree = listed(project), parents.tree(project)
    tops = (column for column in range(len(every)) if column not in tree.parent)
    return [every[column] for top in tops for column in (top, *tree.descendants(top))]


def remove(session: Session, project: Project, name: str) -> None:
    tags, column = TagSet(project.tags), find(session, project, name)
    if project.choice == "single":
        for table in (Annotation, Gold):
            choices = select(table.yes).join(Clip).where(Clip.project_id == project.id).distinct()
            if tags.unpack(session.scalars(choices).all())[:, column].any():
                raise Conflict(
                    f"Some answers or gold chose {name!r}, and would be left with no choice. "
                    "Change or delete them first."
                )
    slot = int(tags.slots[column])
    session.execute(delete(Alias).where(Alias.project_id == project.id, Alias.slot == slot))
    session.execute(
        delete(Ruling).where(Ruling.slot == slot, name_lookup.in_project(Ruling.clip_id, project))
    )
    free_slot(session, project, slot, parents.of(project))


def free_slot(session: Session, project: Project, slot: int, tree: Mapping[str, str]) -> None:
    """The last step in deleting or merging a tag. `tree` has the parents that the others are to have."""
    _set_slot(project, slot, None)
    parents.store(project, tree)
    project.revision += 1
    _remove_emptied(session, project)


def _remove_emptied(session: Session, project: Project) -> None:
    """An answer that is about no tag any more would still count as one, and read as "heard nothing"."""
    tags, own = TagSet(project.tags), select(Clip.id).where(Clip.project_id == project.id)
    clips: set[int] = set()
    for table in (Annotation, Gold):
        masks = session.scalars(select(table.asked).where(table.clip_id.in_(own)).distinct()).all()
        for chunk in chunks(compress(masks, tags.unpack(masks).sum(axis=1) == 0)):
            emptied = delete(table).where(table.clip_id.in_(own), table.asked.in_(chunk))
            rows = session.connection().execute(emptied.returning(*table.__table__.primary_key)).all()
            clips.update(row.clip_id for row in rows)
            if table is Annotation:
                lost = Counter(row.annotator_id for row in rows)
                name_lookup.count_answers(session, project, {who: -count for who, count in lost.items()})
    audio_links.relink(session, project, name_lookup.names_of(session, Clip, clips).values())


def find(session: Session, project: Project, name: str) -> int:
    tags = TagSet(project.tags)
    column = tags.find(name)
    if column is None:
        for current in aliases.find(session, project, "tag", [name]).values():
            raise NotFound(f"The tag {name!r} is named {current!r} now. Use that name.")
        raise NotFound(unknown_tag(name, tags.names))
    return column


def _clean(name: str) -> str:
    name = clean_name(name, "tag")
    if not tag_key(name):
        raise InvalidInput(f"The tag name {name!r} is empty, because '_' stands for a space.")
    return name


def _set_slot(project: Project, slot: int, name: str | None) -> None:
    project.tags = [name if index == slot else old for index, old in enumerate(project.tags)]
