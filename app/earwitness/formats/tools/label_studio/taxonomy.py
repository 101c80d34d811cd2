"""From the paths that annotators chose in a tree of labels, to tags."""

from collections import Counter
from collections.abc import Collection

from earwitness.formats.context import Context
from earwitness.names import tag_key

Path = tuple[str, ...]


def tags_of(paths: Collection[Path], context: Context) -> dict[Path, list[str]]:
    """A leaf is a tag, and one that repeats is named by its path. It implies any parent that is a tag too."""
    known = (tuple(key.split("/")) for key in context.spelling if "/" in key)
    leaves = Counter(path[-1] for path in {*known, *(tuple(map(tag_key, path)) for path in paths)})

    def name(path: Path) -> str:
        whole = "/".join(path)
        return whole if leaves[tag_key(path[-1])] > 1 or context.knows(whole) else path[-1]

    def parents(path: Path) -> list[str]:
        above = [] if context.single else [path[:depth] for depth in range(1, len(path))]
        return [name(parent) for parent in above if parent in paths or context.knows(name(parent))]

    return {path: [name(path), *parents(path)] for path in paths}
