"""Accepting the matches that are suggested between votes without audio and recordings."""

from collections import Counter
from collections.abc import Collection
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness import replies, segments
from earwitness.choices import Mendable
from earwitness.db.tables import Clip, Project
from earwitness.paths import is_nested
from earwitness.services.audio import audio_links, clip_renaming, matches
from earwitness.services.merging import clips, merges
from earwitness.services.merging.outcome import EXAMPLES
from earwitness.services.models.model_answers import Moves
from earwitness.services.projects import name_lookup


def accept(
    session: Session, project: Project, cause: Mendable | None, dry_run: bool
) -> tuple[replies.Accepted, Moves]:
    """The votes take their audio's name, and their own stays as an alias."""
    findings = [each for each in matches.lacking_audio(session, project) if each.cause in get_args(Mendable)]
    sure = _sure(session, project, findings)
    chosen = [each for each in findings if cause in (None, each.cause)]
    left = [each for each in chosen if segments.split(each.name)[0] not in sure]
    pairs = {name: sure[name] for each in chosen if (name := segments.split(each.name)[0]) in sure}
    with session.begin_nested() as trial:
        if only_named := [*pairs.keys() - name_lookup.find(session, project, Clip, pairs)]:
            name_lookup.ensure(session, project, Clip, only_named)  # by their segments, which then follow
            audio_links.relink(session, project, only_named)
        outcome = clip_renaming.move(session, project, pairs)
        changes = merges.described(session, project, outcome, clips.RULE, dry_run)
        if dry_run:
            trial.rollback()
    return {
        "accepted": len(chosen) - len(left),
        "pairs": [{"name": name, "similar": pairs[name]} for name in sorted(pairs)[:EXAMPLES]],
        "left": len(left),
        "left_pairs": [{"name": each.name, "similar": each.similar} for each in left[:EXAMPLES]],
        **changes,
    }, {} if dry_run else outcome.moves


def _sure(session: Session, project: Project, findings: Collection[matches.Finding]) -> dict[str, str]:
    """Pair names of recordings, where neither could as well mean another."""
    pairs = {segments.split(each.name)[0]: each.similar for each in findings if each.similar}
    if not pairs:
        return {}
    audible = select(Clip.name).where(Clip.project_id == project.id, Clip.file_id.is_not(None))
    by_place = Counter(map(matches.place_of, session.scalars(audible)))
    by_outline = Counter[str]()
    for (_, outline), count in by_place.items():
        by_outline[outline] += count
    wanted, folders, sure = Counter(pairs.values()), audio_links.Folders(session, project), {}
    for name, similar in pairs.items():
        here, there = matches.place_of(name), matches.place_of(similar)
        rivals = by_place[here] or by_outline[here[1]]
        same_place = is_nested(here[0] + "a", there[0] + "a") or folders.allow(name, similar)
        if rivals == wanted[similar] == 1 and same_place and not segments.whole_key(similar):
            sure[name] = similar
    return sure
