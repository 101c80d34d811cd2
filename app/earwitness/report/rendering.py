"""The file itself. It has no script, and asks for nothing from outside."""

from datetime import UTC, datetime
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from earwitness import figures
from earwitness.report import certainty, methods, people, tagger_methods
from earwitness.report.facts import Facts

MOST_TAGS, MOST_CONFUSIONS = 1_000, 20

_templates = Environment(
    loader=PackageLoader("earwitness", "web/templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update({each.__name__: each for each in (figures.figure, figures.percent, figures.count)})
_templates.tests["known"] = figures.known


def render(
    facts: Facts, crowd: people.People, sure: certainty.Certainty | None, title: str | None, real_names: bool
) -> bytes:
    tags = list(facts.agreement["tags"])
    ticks = {tag: own["yes"] for tag, own in facts.tags.items()}
    commonest = set(sorted(tags, key=lambda tag: -ticks.get(tag, 0))[:MOST_TAGS])
    text = _templates.get_template("report/report.html").render(
        vars(facts),
        title=title,
        real_names=real_names,
        crowd=crowd,
        pairs=list(enumerate(crowd.pairs)),
        sure=sure,
        listed={tag: column for column, tag in enumerate(tags) if tag in commonest},
        methods=methods.write(facts, with_pairs=bool(crowd.pairs)),
        today=datetime.now(UTC).date().isoformat(),
        version=version("earwitness"),
        method_names=figures.METHODS,
        references=tagger_methods.REFERENCES,
        edges=certainty.EDGES,
        most_confusions=MOST_CONFUSIONS,
        most_tags=MOST_TAGS,
        most_paired=people.MOST_PAIRED,
    )
    return text.encode()
