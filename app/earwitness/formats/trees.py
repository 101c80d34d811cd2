"""The tree of tags in a file."""

import re
from collections.abc import Iterable

from earwitness.formats.cells.headers import listing
from earwitness.formats.context import Context
from earwitness.names import tag_key
from earwitness.tag_tree import NO_TREE_FOR_ONE_CHOICE, Tree

_NUMBERED = re.compile(r"(\d+)(-(?:\d+|x))?[_ ]", re.IGNORECASE)


def by_numbers(tags: Iterable[str]) -> dict[str, str]:
    """In SONYC-UST, `1-2_medium-sounding-engine` is a kind of `1_engine`."""
    numbers = {tag: match for tag in tags if (match := _NUMBERED.match(tag))}
    coarse = {match[1]: tag for tag, match in numbers.items() if not match[2]}
    return {tag: coarse[match[1]] for tag, match in numbers.items() if match[2] and match[1] in coarse}


def reported(tags: list[str], context: Context) -> dict[str, str]:
    """Return the parents that the layout found, among the tags that were read and the project's."""
    if not context.parents or context.options.ignore_tree:
        return {}
    if context.single:
        context.remarks.append(f"The file's tree of tags is not used. {NO_TREE_FOR_ONE_CHOICE}")
        return {}
    names = list(dict.fromkeys([*tags, *context.project_tags]))
    spelled = {tag_key(name): name for name in names}
    found = {
        spelled.get(tag_key(child), child): spelled.get(tag_key(parent), parent)
        for child, parent in context.parents.items()
    }
    if parents := Tree.of(names, found).named(names):
        above = listing(sorted(set(parents.values())), 8)
        context.remarks.append(
            f"The file has a tree of tags, with {len(parents):,} under {above}. "
            "A tick on a tag counts for those above it. Set `ignore_tree` to leave that out."
        )
    return parents
