"""What those who answer through a link are told and asked."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Annotation, Briefing, Clip, Gold, Project, ShownClip
from earwitness.errors import InvalidInput
from earwitness.services.audio import clips, short_names
from earwitness.services.collecting import gold_clips, long_clips
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects.aliases import SentTags

DEFAULTS: replies.BriefingSettings = {
    "instructions": "",
    "pass_mark": 0,
    "gold_share": 0.1,
    "clips_each": None,
    "answers_per_minute": 60,
    "completion_code": None,
    "round": None,
    "timed": None,
    "sample_rate": 44_100,
}
NO_HIDDEN_GOLD = (
    "No gold was found to mix in unseen. It needs audio of about the other clips' length and of their sample "
    "rate, and must not be a ruling, an example or in the first round."
)
_LOOKED_AT = 200  # answers, to see whether a project is timed


def settings(session: Session, project: Project) -> replies.BriefingSettings:
    stored = session.get(Briefing, project.id)
    return cast(replies.BriefingSettings, {**DEFAULTS, **(stored.settings if stored else {})})


def shown(session: Session, project: Project) -> Sequence[ShownClip]:
    return session.scalars(select(ShownClip).filter_by(project_id=project.id).order_by(ShownClip.id)).all()


def examples(session: Session, project: Project) -> dict[str, list[ShownClip]]:
    found: dict[str, list[ShownClip]] = {}
    for each in shown(session, project):
        if each.slot is not None and (tag := project.tags[each.slot]) is not None:
            found.setdefault(tag, []).append(each)
    return found


def describe(session: Session, project: Project) -> replies.Briefing:
    rows, by_tag = shown(session, project), examples(session, project)
    names = name_lookup.names_of(session, Clip, (each.clip_id for each in rows))
    rules = settings(session, project)
    can_hide = any(gold_clips.to_hide(session, project, 0, rules["sample_rate"]) for _ in range(3))
    no_gold = NO_HIDDEN_GOLD if rules["gold_share"] and not can_hide else None
    return {
        **rules,
        "warning": " ".join(filter(None, (long_clips.warning(session, project), no_gold))) or None,
        "practice": [names[each.clip_id] for each in rows if each.slot is None],
        "examples": {tag: [names[each.clip_id] for each in own] for tag, own in by_tag.items()},
    }


def change(session: Session, project: Project, changes: Mapping[str, Any]) -> None:
    tags = SentTags(session, project)
    for tag, names in changes.get("examples", {}).items():
        _show(session, project, int(tags.slots[tags.column(tag)]), _playable(session, project, names))
    if "practice" in changes:
        _show(session, project, None, _first_round(session, project, changes["practice"]))
    new = {**settings(session, project), **{name: changes[name] for name in DEFAULTS if name in changes}}
    if new["pass_mark"] and not any(each.slot is None for each in shown(session, project)):
        raise InvalidInput("A pass mark needs a first round. Give it some clips, or set the mark to 0.")
    if new["timed"] and project.choice == "single":
        raise InvalidInput("Events can be drawn only in a project with multiple choice.")
    session.merge(Briefing(project_id=project.id, settings=new))


def is_timed(session: Session, project: Project) -> bool:
    if (chosen := settings(session, project)["timed"]) is not None or project.choice == "single":
        return bool(chosen)
    some = (
        select(table.marks.is_not(None)).where(name_lookup.in_project(table.clip_id, project))
        for table in (Gold, Annotation)
    )
    return any(any(session.scalars(query.limit(_LOOKED_AT)).all()) for query in some)


def _first_round(session: Session, project: Project, wanted: int | Sequence[str]) -> list[int]:
    if isinstance(wanted, int):
        kept = [each.clip_id for each in shown(session, project) if each.slot is None][:wanted]
        return kept + gold_clips.varied(session, project, wanted - len(kept))
    ids = _playable(session, project, wanted)
    for number in ids:
        if session.get(Gold, number) is None:
            raise InvalidInput(f"{session.get_one(Clip, number).name!r} has no gold to mark an answer by.")
    return ids


def _playable(session: Session, project: Project, names: Sequence[str]) -> list[int]:
    current = dict.fromkeys(short_names.resolve(session, project, name.strip()) for name in names)
    for name in current:
        clips.audio_of(session, project, name)  # says why it has none
    return [projects.named(session, project, Clip, name).id for name in current]


def _show(session: Session, project: Project, slot: int | None, clip_ids: Sequence[int]) -> None:
    session.execute(delete(ShownClip).filter_by(project_id=project.id, slot=slot))
    session.add_all(ShownClip(project_id=project.id, clip_id=number, slot=slot) for number in clip_ids)
