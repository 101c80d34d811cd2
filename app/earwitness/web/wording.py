"""How times, terms and fixed names read on a page."""

import re
from datetime import UTC, datetime

from markupsafe import Markup

from earwitness.choices import Setup
from earwitness.wording.figures import DASH as DASH
from earwitness.wording.figures import METHODS as METHODS
from earwitness.wording.figures import count as count
from earwitness.wording.figures import figure as figure
from earwitness.wording.figures import known as known
from earwitness.wording.figures import percent as percent

SETUPS: dict[Setup, str] = {
    "joint": "two rates per annotator",
    "crowd": "a weight per annotator",
    "baseline": "MACE's labels",
    "raw": "every answer as it is",
    "weighted": "answers, by competence",
}
MEASURES = {"hit_rate": "Hit rate", "false_alarm_rate": "False-alarm rate", "weight": "Weight"}
JOBS = {
    "consensus": "Finding the labels",
    "comparison": "Comparing methods",
    "plan": "Planning more answers",
    "training": "Training",
    "import": "Importing",
    "prediction": "Tagging",
    "batch": "Tagging",
    "check": "Drawing a sample",
    "search": "Searching",
    "experiment": "Experiment",
}


def clock(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 2):g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def moment(when: str | float) -> Markup:
    """The page's script turns this into the reader's own time."""
    time = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when, UTC)
    return Markup('<time datetime="{}">{}</time>').format(time.isoformat(), f"{time:%d %b %Y, %H:%M} UTC")


def prose(text: str) -> Markup:
    """Set what stands between backticks as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(text)
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(parts))


def anchor(heading: str) -> str:
    """A heading's id, as GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def term(text: str, heading: str | None = None) -> Markup:
    """Link words to their entry in the glossary."""
    return Markup('<a class="term" href="/glossary#{}">{}</a>').format(anchor(heading or text), text)


FILTERS = {each.__name__: each for each in (figure, percent, count, clock, moment, prose, term)}
