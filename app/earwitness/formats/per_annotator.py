"""Make one campaign of sheets or files that each hold one annotator's answers."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from earwitness import timed_marks, timing
from earwitness.answers import Answers
from earwitness.formats.limits import check_votes
from earwitness.formats.report import Counts, Report, Skipped
from earwitness.names import tag_key


def distinct_tags(tags: Iterable[str]) -> list[str]:
    """The first spelling of each stands."""
    spelled: dict[str, str] = {}
    for tag in tags:
        spelled.setdefault(tag_key(tag), tag)
    return list(spelled.values())


def joined_answers(parts: Sequence[Answers], tags: list[str]) -> Answers | None:
    """A tag that only the others name is to each part what any unnamed tag is."""
    if not parts:
        return None
    sizes, place = list(map(len, parts)), {tag_key(tag): index for index, tag in enumerate(tags)}
    check_votes(sum(sizes), len(tags))
    votes = np.empty((sum(sizes), len(tags)), np.int8)
    for own, part in zip(np.split(votes, np.cumsum(sizes)[:-1]), parts, strict=True):
        own[:] = part.other_tags
        own[:, [place[tag_key(tag)] for tag in part.tags]] = part.votes
    people = [part.annotators for part in parts if part.annotators is not None]
    clips = pl.concat([part.clips for part in parts])
    times = timing.stacked([(len(part), part.timing) for part in parts])
    events = timed_marks.stacked([(len(part), _spelt(part, tags, place)) for part in parts])
    annotators = pl.concat(people) if people else None
    return Answers(clips, annotators, tags, votes, parts[0].other_tags, timing=times, events=events)


def _spelt(part: Answers, tags: list[str], place: Mapping[str, int]) -> pl.DataFrame | None:
    names = {tag: tags[place[tag_key(tag)]] for tag in part.tags}
    return None if part.events is None else part.events.with_columns(pl.col("tag").replace(names))


def joined_clips(parts: Sequence[pl.DataFrame]) -> pl.DataFrame | None:
    """A split or group on which the parts disagree may describe the annotator, and is left out."""
    if not parts:
        return None
    stated = (pl.col(name).drop_nulls() for name in ("split", "group"))
    agreed = (pl.when(cells.n_unique() == 1).then(cells.first()) for cells in stated)
    return pl.concat(parts).group_by("name", maintain_order=True).agg(*agreed)


def joined_report(
    parts: Mapping[str, Report], tags: list[str], answers: Answers | None, gold: Answers | None
) -> Report:
    def distinct(lists: Iterable[Iterable[str]]) -> list[str]:
        return list(dict.fromkeys(name for names in lists for name in names))

    reports = list(parts.values())
    named = [part.clips for part in (answers, gold) if part]
    roles = distinct(report["columns"] for report in reports)
    meanings = distinct([report["unticked"]] for report in reports)
    return Report(
        layout=reports[0]["layout"],
        container=reports[0]["container"],
        encoding=reports[0]["encoding"],
        sheet=", ".join(report["sheet"] for report in reports if report["sheet"]) or None,
        columns={role: distinct(report["columns"].get(role, ()) for report in reports) for role in roles},
        ignored_columns=distinct(report["ignored_columns"] for report in reports),
        counts=Counts(
            answers=len(answers or ()),
            repeats=sum(report["counts"]["repeats"] for report in reports),
            gold=gold.clips.n_unique() if gold else 0,
            clips=pl.concat(named).n_unique() if named else 0,
            annotators=sum(report["counts"]["annotators"] for report in reports),
        ),
        tags=tags,
        new_tags=distinct_tags(tag for report in reports for tag in report["new_tags"]),
        parents={child: parent for report in reports for child, parent in report["parents"].items()},
        skipped=[
            Skipped(reason=f"{entry['reason']}, for {name!r}", count=entry["count"], rows=entry["rows"])
            for name, report in parts.items()
            for entry in report["skipped"]
        ],
        unticked=meanings[0] if len(meanings) == 1 else "",
        remarks=[
            f"{name}: {remark}"
            for name, report in parts.items()
            for remark in [report["unticked"]] * (len(meanings) > 1) + report["remarks"]
        ],
    )
