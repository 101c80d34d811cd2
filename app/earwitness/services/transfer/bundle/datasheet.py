"""A bundle's README: its figures, blanks for what only the lead knows, and a header for Hugging Face."""

import re
import time
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import version
from typing import Any

import orjson
import polars as pl
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from earwitness.printable import printable
from earwitness.report import methods
from earwitness.services.consensus import consensus
from earwitness.services.models import models
from earwitness.services.projects import parents
from earwitness.services.transfer import report
from earwitness.services.transfer.bundle.contents import SPLITS, Contents
from earwitness.services.transfer.bundle.labels import SOURCES, Labels
from earwitness.services.transfer.bundle.votes import Votes
from earwitness.wording.figures import count, figure

_templates = Environment(
    loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters.update(
    text=lambda name: re.sub(r"[\\`*_{}\[\]<>|#&~$!@:]", r"\\\g<0>", printable(name)),
    count=count,
    figure=figure,
)


def facts(contents: Contents, votes: Votes, labels: Labels, rows: Mapping[str, int]) -> dict[str, Any]:
    """Call it once the tables are written. It hands on no name but the published ones."""
    session, project, model = contents.scope.session, contents.scope.project, contents.model
    parent, clips = parents.tree(project).named(contents.tags), contents.clips
    with_audio = clips.filter(pl.col("clip_id").is_in(list(contents.sounds)))
    found = report.facts(session, project, contents.run.id, model.id if model else None)
    described = model and models.describe(session, project, model)
    agreed = found.agreement["tags"]
    return {
        "methods": methods.write(found),
        "title": contents.title,
        "version": version("earwitness"),
        "date": time.strftime("%Y-%m-%d", time.gmtime()),
        "choices": contents.choices,
        "single": contents.scope.single,
        "remarks": _remarks(contents, bool(described and described["stale"])),
        "method": contents.run.settings["method"],
        "rows": rows,
        "unanswered": found.counts["clips"] - len(clips),
        "left_out": votes.left_out,
        "rounds": len(votes.rounds),
        "segments": clips["start"].count(),
        "sounds": len(with_audio),
        "minutes": with_audio["duration"].sum() / 60,
        "splits": {split: labels.per_split[split] for split in SPLITS if labels.per_split[split]},
        "sources": dict(zip(SOURCES, labels.per_source.tolist(), strict=True)),
        "doubtful": labels.doubtful,
        "sure": consensus.SURE,
        "tags": [
            {
                "name": name,
                "parent": parent.get(name),
                "labelled": labelled,
                "agreement": agreed[own],
                **found.tags[own],
            }
            for own, name, labelled in zip(
                contents.scope.tags.names, contents.tags, labels.positives.tolist(), strict=True
            )
        ],
        "model": described
        and {
            "date": described["created_at"][:10],
            "seed": described["settings"]["seed"],
        },
    }


def _remarks(contents: Contents, model_is_stale: bool) -> list[str]:
    hidden = len(contents.mentions.changed)
    remarks = {
        "The labels are older than the votes and gold here, and do not follow from them.": contents.stale,
        "The project has no active model, so no training drew the splits.": not contents.model,
        "The project has changed since the training that drew the splits.": model_is_stale,
        "Annotators have their real names.": contents.choices.real_names,
        f"In {hidden:,} of the names of clips, recordings, groups, tags and the project, 'person-' and a "
        "code stand for an annotator's name.": hidden,
    }
    return [remark for remark, holds in remarks.items() if holds]


def summary(facts: dict[str, Any]) -> bytes:
    """The same for programs."""
    names = ("title", "version", "date", "method", "rows", "splits", "remarks")
    return orjson.dumps({name: facts[name] for name in names}, option=orjson.OPT_INDENT_2)


def write(facts: dict[str, Any], checksums: Mapping[str, str]) -> str:
    splits = [{"split": split, "path": f"splits/{split}.parquet"} for split in facts["splits"]]
    configs = [{"config_name": "default", "default": True, "data_files": splits}]
    configs += [
        {"config_name": name, "data_files": [{"split": "full", "path": f"{name}.parquet"}]}
        for name, count in facts["rows"].items()
        if count  # `datasets` cannot load an empty table
    ]
    # `datasets` knows a folder by its name and this header, and would serve an earlier bundle from its cache.
    configs[0]["description"] = f"Contents {sha256(''.join(checksums.values()).encode()).hexdigest()[:16]}"
    header = {"pretty_name": facts["title"], "task_categories": ["audio-classification"], "configs": configs}
    text = _templates.get_template("datasheet.md").render(facts)
    return f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n{text}\n"
