"""A plain table's column of versions. A tag that a version did not offer was not asked."""

import re

from earwitness.answers import NOT_ASKED, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.headers import header_key, listing
from earwitness.formats.cells.table import Table
from earwitness.formats.context import Context, Draft

_VERSION = re.compile(
    r"(workflow|form|task|protocol|survey|questionnaire|taxonomy|schema|labels?|tags?)?version"
)
_MOST_VERSIONS = 100
_MISSED_TICKS = 7  # where so many are expected, none is one chance in a thousand


def _column(table: Table) -> str | None:
    return next((name for name in table if _VERSION.fullmatch(header_key(name))), None)


def of_versions(table: Table, context: Context) -> Table:
    if not (wanted := list(context.options.workflow_versions)):
        return table
    if (name := _column(table)) is None:
        raise InvalidInput("The table has no column 'version'. Leave out `workflow_versions`.")
    versions = table[name]
    if absent := [version for version in wanted if version not in versions.values]:
        raise InvalidInput(
            f"`workflow_versions` has {listing(absent)}, but the file has {listing(versions.values.sort())}."
        )
    context.use("version", name)
    return context.drop(table, ~versions.where(versions.values.is_in(wanted)), "is of another version")


def check_same_tags(table: Table, draft: Draft, context: Context) -> None:
    name = _column(table)
    if (
        name not in context.unused(table)
        or name is None
        or draft.unlisted == NOT_ASKED
        or context.options.asked
    ):
        return
    if not 1 < len(table[name].values) <= _MOST_VERSIONS:
        return
    versions = table[name].codes[table.places(draft.who.rows)]
    all_ticks = (draft.votes == YES).sum(axis=0)
    for code, version in sorted(enumerate(table[name].values), key=lambda pair: pair[1]):
        own = draft.votes[versions == code]
        expected = all_ticks * len(own) / max(len(draft.votes) - len(own), 1)
        if (missed := ~(own == YES).any(axis=0) & (expected >= _MISSED_TICKS)).any():
            raise InvalidInput(
                f"Nobody ticks {draft.tags[missed.argmax()]!r} where {name[:60]!r} is {version[:40]!r}. If "
                "it was not offered there, add a column 'asked' that lists each row's tags, or set "
                "`workflow_versions` to those that offered it. If all did, set `asked` to all."
            )
