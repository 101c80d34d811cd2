"""The names that users' columns go by, and which row of a file holds them."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from earwitness.errors import InvalidInput
from earwitness.formats.options import ReadOptions
from earwitness.names import tag_key


def header_key(name: str) -> str:
    """`Worker ID`, `worker_id` and `WorkerId` are one header."""
    return re.sub(r"[\W_]", "", tag_key(name))


def header_words(name: str) -> str:
    """`Begin Time (s)` and `beginTime_s` are `begin time s`."""
    return " ".join(re.findall(r"[^\W_]+", tag_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))))


def by_key(names: Iterable[str]) -> dict[str, str]:
    return {header_key(name): name for name in names}


def listing(names: Iterable[str], most: int = 12) -> str:
    shown = [repr(name[:60]) for name in names]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "") or "none"


@dataclass(frozen=True)
class Role:
    """What a column is for. Its usual headers come in ranks, the most telling first."""

    what: str
    ranks: tuple[str, ...]

    @cached_property
    def keys(self) -> set[str]:
        return set(" ".join(self.ranks).split())

    def matches(self, names: Iterable[str]) -> list[str]:
        """Return the names of the best rank that has any."""
        keys = {name: header_key(name) for name in names}
        ranked = ([name for name in keys if keys[name] in rank] for rank in map(str.split, self.ranks))
        return next(filter(None, ranked), [])

    def find(self, names: Sequence[str], chosen: str | None = None) -> str | None:
        if chosen:
            return named(names, chosen, f"{self.what}_column")
        found = self.matches(names)
        if len(found) > 1:
            raise self.several(found)
        return found[0] if found else None

    def require(self, names: Sequence[str], chosen: str | None) -> str:
        found = self.find(names, chosen)
        if found is None:
            raise InvalidInput(self.missing(names))
        return found

    def several(self, names: Sequence[str]) -> InvalidInput:
        return InvalidInput(
            f"Several columns could hold the {self.what}: {listing(names)}. Set `{self.what}_column` to one."
        )

    def missing(self, names: Sequence[str]) -> str:
        return (
            f"No {self.what} column was found among {listing(names)}. "
            f"Call it {self.what!r}, or set `{self.what}_column`."
        )

    def is_like(self, name: str) -> bool:
        """Whether a header is one of several for this role, such as `label 2` or `secondary_label`."""
        return re.sub(r"^(primary|secondary|second|other|additional)|\d+$", "", header_key(name)) in self.keys


CLIP = Role(
    "clip",
    (
        "clip",
        "clipname filename file audiofilename audiofile audio fname soundfile slicefilename",
        "audiourl audiopath filepath path url recording",
        "clipid fileid audioid recordingid task item",
        "taskid itemid",
        "beginfile soundfiles infile wavfile recordingname inputaudio inputaudiourl inputurl",
        "beginpath",
        "unitid",
    ),
)
ANNOTATOR = Role(
    "annotator",
    (
        "annotator",
        "annotatorid worker workerid rater raterid labeler labeller coder",
        "annotatorname user username performer listener observer volunteer participant",
        "userid participantid listenerid",
        "email emailaddress",
        "assignmentworkerid assignmentuserid",
    ),
)
TAG = Role(
    "tag",
    (
        "tag tags label labels",
        "class classes category categories species choice choices",
        "eventlabel scenelabel answer response",
    ),
)
# These often head something else, and count only where a table has none of the above.
OTHER_ANNOTATOR = Role(
    "annotator",
    ("reviewer reviewerid reviewername reviewedby validator validatedby verifier verifiedby analyst",),
)
OTHER_TAG = Role(
    "tag",
    ("annotation annotations", "commonname speciesname", "scientificname", "speciescode taxon calltype"),
)
# What a column of yeses and noes may be about.
SUBJECT = Role("tag", ("instrument sound soundtype event eventtype target concept question classname",))
VALUE = Role("value", ("value vote", "present presence heard answer response"))
SPLIT = Role("split", ("split", "subset partition set"))
GROUP = Role("group", ("group", "groupid site siteid sensorid"))


def named(names: Sequence[str], chosen: str, option: str) -> str:
    """Return the name that an option means."""
    if chosen in names:
        return chosen
    found = [name for name in names if header_key(name) == header_key(chosen)]
    if len(found) != 1:
        raise InvalidInput(f"`{option}` is {chosen[:60]!r}, but the file has {listing(names)}. Choose one.")
    return found[0]


def picked(names: Sequence[str], patterns: Iterable[str]) -> list[str]:
    """Return the names that `tag_columns` selects, in the file's order. What names none may be a list."""
    chosen = set()
    for pattern in patterns:
        wildcard = re.compile(fnmatch.translate(pattern), re.IGNORECASE)
        found = [pattern] if pattern in names else list(filter(wildcard.match, names))
        if (
            not found
            and len(parts := re.findall(r"[^,;\s](?:[^,;]*[^,;\s])?", pattern)) > 1
            and header_key(pattern) not in map(header_key, names)
        ):
            found = picked(names, parts)
        chosen.update(found or [named(names, pattern, "tag_columns")])
    return [name for name in names if name in chosen]


def header_score(cells: Sequence[str], options: ReadOptions) -> tuple[int, int]:
    """Rank a row as the header: by naming the clip and the annotator, and then by its width."""
    keys = {header_key(cell) for cell in set(cells) if len(cell) < 200}
    roles = (
        (CLIP, options.clip_column and options.clip_column.split("/")[-1]),
        (ANNOTATOR, options.annotator_column),
    )
    known = sum(header_key(chosen) in keys if chosen else bool(keys & role.keys) for role, chosen in roles)
    known = known or int(not keys.isdisjoint(("begintimes", "onset")))  # marks on one recording
    filled = [bool(cell.strip()) for cell in cells]
    # A data frame's index is written with no header.
    return known, sum(filled[1:]) + any(filled)


def header_row(rows: Sequence[Sequence[str]], options: ReadOptions) -> int:
    return max(range(len(rows)), key=lambda index: header_score(rows[index], options))


def column_names(header: Sequence[str]) -> list[str]:
    """Trim the headers, and name the empty ones as pandas does."""
    names: dict[str, None] = {}
    for index, cell in enumerate(header):
        name = cell.strip() or f"Unnamed: {index}"
        if name in names:
            raise InvalidInput(
                f"Two columns are called {name[:60]!r}. Rename or remove one. "
                "If the file is MACE's matrix, which has no header, set `format` to mace."
            )
        names[name] = None
    return list(names)


_BOOKKEEPING = re.compile(
    r"(.* )?(id|uuid|index|time|timestamp|date|datetime|at|seconds|duration|comments?|remarks?|feedback"
    r"|confidence|certainty|proximity|version)|unnamed:? \d+|index level \d+|notes?|row|round|batch|phase"
    r"|session|attempt|time (taken|spent)|fold|status|gold|is gold|ground truth|expert|verified|checked|done"
    r"|total|borough|block|year|month|week|day|hour|start|end|onset|offset|channel"
)
# CrowdFlower's and Toloka's own columns.
_OF_PLATFORMS = re.compile(
    r"_(golden|missed|tainted|trust|country|region|city|ip|channel)|(GOLDEN|HINT|ASSIGNMENT|ACCEPT):.*"
)
_ASIDE = re.compile(
    r"(.* )?(notes?|comments?|confiden(t|ce)|(un)?sure|(un)?certain(ty)?|quality|difficult(y)?|snr|gold(en)?"
    r"|expertise|sex|weather|freq(uency)?)( .*)?|is box|signal .*|selection|view"
)
_RESULT = re.compile(r"\b(consensus|majority|final|agree\w*|truth|true|gold|correct|resolved|predict\w*)\b")


def is_result(name: str) -> bool:
    """Whether a column or sheet holds what was worked out from the answers, and is nobody's answer."""
    return bool(_RESULT.search(tag_key(name)))


def is_total(cell: str) -> bool:
    """Whether a cell opens a spreadsheet's closing row of sums."""
    return cell.lower().rstrip(":") in ("total", "totals", "grand total", "sum")


def natural_order(name: str) -> tuple[str, str]:
    """A key that sorts `tag 9` before `tag 10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name


def is_bookkeeping(name: str) -> bool:
    """Whether a header names an id, a time, a comment or the like."""
    words = tag_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))
    return bool(_BOOKKEEPING.fullmatch(words) or _OF_PLATFORMS.fullmatch(name))


def is_harmless(name: str) -> bool:
    """Whether a header names something that leaves a row's answer as it is."""
    return is_bookkeeping(name) or bool(_ASIDE.fullmatch(header_words(name)))
