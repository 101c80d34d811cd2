"""What a name may be, and when two tag names mean the same tag."""

import difflib
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Sequence

from earwitness.errors import InvalidInput

MAX_NAME_LENGTH = 500
CONTROL_CHARACTERS = r"[\x00-\x1f\x7f]"
AUDIO_EXTENSION = r"\.(wave?|mp3|flac|og[ag]|opus|m4a|aac|aiff?|webm|mp4|wma)"
_UNSTORABLE = re.compile(rf"{CONTROL_CHARACTERS}|[\ud800-\udfff]")
DOT_STEP = re.compile(r"(?:^|/)\.\.?(?:/|$)")
_RECORDING = re.compile(rf"(?i){AUDIO_EXTENSION}(#t=.*)?$")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans("øłđ\N{LATIN SMALL LETTER DOTLESS I}", "oldi")
_NUMBER = re.compile("[0-9]{2,}")
MORE_DIGITS = "A"  # sorts after the digits and before the letters, and no folded text holds it


def clean_name(name: str, what: str) -> str:
    """Trim outer spaces, and refuse what cannot be a name."""
    name = name.strip()
    if not name:
        raise InvalidInput(f"The {what} name is empty. Give it at least one character.")
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidInput(f"The {what} name {name[:40]!r}... is longer than {MAX_NAME_LENGTH} characters.")
    if _UNSTORABLE.search(name):
        raise InvalidInput(f"The {what} name {name!r} holds a control character. Remove it.")
    return name


def addressable(name: str, what: str) -> str:
    """HTTP libraries resolve `.` and `..` in an address, so a new name has neither between its slashes.

    A recording's path loses them. Any other such name is refused.
    """
    if not DOT_STEP.search(name):
        return name
    path = posixpath.normpath(name)
    path = (re.sub(r"^(\.\./)+", "", path) if _RECORDING.search(path) else path).strip()
    if what != "clip" or DOT_STEP.search(path):
        raise InvalidInput(
            f"The {what} name {name!r} cannot be part of an address, where '.' and '..' stand for folders. "
            "Leave those out."
        )
    return path


def tag_key(name: str) -> str:
    """Tags match regardless of case, and with `_` for a space."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


def folded(text: str) -> str:
    """What a search compares: the text without letter case and accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return bare if bare.isascii() else unicodedata.normalize("NFC", bare).translate(_STROKED)


def alphabetical(name: str) -> str:
    """What names are sorted by for people: adam, Élodie, Zed, and site2 before site10. Clips store it."""
    return _NUMBER.sub(lambda number: MORE_DIGITS * (len(number[0]) - 1) + number[0], folded(name))


def file_name(clip: str) -> str:
    """Return a clip's name without its folders."""
    return clip.rpartition("/")[2].rpartition("\\")[2]


def file_key(clip: str) -> str:
    """Votes find audio by this. macOS writes an accent as a character of its own, and a table does not."""
    return unicodedata.normalize("NFC", file_name(clip))


def did_you_mean(typed: str, names: Iterable[str], cutoff: float = 0.7) -> str:
    """Return a sentence to add to an error, with its leading space, or nothing if no name is near."""
    by_key = {tag_key(name): name for name in names}
    nearest = difflib.get_close_matches(tag_key(typed[:MAX_NAME_LENGTH]), by_key, n=1, cutoff=cutoff)
    return f" Did you mean {by_key[nearest[0]]!r}?" if nearest else ""


def unknown_tag(name: str, tags: Sequence[str]) -> str:
    """Say that a tag is unknown, and suggest the nearest one."""
    if suggestion := did_you_mean(name, tags, 0.5):
        return f"Unknown tag {name[:80]!r}.{suggestion}"
    listed = ", ".join(map(repr, tags[:10])) + (", ..." if len(tags) > 10 else "")
    return f"Unknown tag {name[:80]!r}. The project's tags are: {listed or 'none yet'}."
