"""The file itself. It has no script, and asks for nothing from outside."""

from datetime import UTC, datetime
from importlib.metadata import version

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from earwitness.mentions import Mentions
from earwitness.report import certainty, methods, people, tagger_methods
from earwitness.report.facts import Facts
from earwitness.wording import figures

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
    facts: Facts,
    crowd: people.People,
    sure: certainty.Certainty | None,
    title: str | None,
    mentions: Mentions,
    real_names: bool,
) -> bytes:
    tags = list(facts.agreement["tags"])
    ticks = {tag: own["yes"] for tag, own in facts.tags.items()}
    commonest = set(sorted(tags, key=lambda tag: -ticks.get(tag, 0))[:MOST_TAGS])
    # A tag or the title may hold an annotator's name. These are all the texts that users wrote.
    written = [title or "", *tags]
    if tagger := facts.tagger:
        written += [*tagger.headline["warnings"], *(tagger.scores["tags"] if tagger.scores else ())]
    published = dict(zip(written, mentions.hide(pl.Series(written)), strict=True))
    tables = _templates.get_template("agreement_tables.html").make_module({"published": published})
    text = _templates.get_template("report/report.html").render(
        vars(facts),
        title=published[title or ""],
        published=published,
        tables=tables,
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
