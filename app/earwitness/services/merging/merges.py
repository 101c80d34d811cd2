"""The one way in for a merge. A dry run does the same work and takes it back, for exact counts."""

from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.choices import Named
from earwitness.db.tables import Annotation, Annotator, Clip, Gold, Project
from earwitness.errors import InvalidInput
from earwitness.services.merging import annotators, clips, tags
from earwitness.services.merging.outcome import EXAMPLES, Outcome
from earwitness.services.models.model_answers import Moves
from earwitness.services.projects import name_lookup, projects
from earwitness.services.projects import tags as project_tags
from earwitness.services.projects.tagset import TagSet

RULES: dict[Named, str] = {"annotator": annotators.RULE, "tag": tags.RULE, "clip": clips.RULE}


def merge(
    session: Session,
    project: Project,
    kind: Named,
    name: str,
    into: str,
    *,
    dry_run: bool,
    discard_audio: bool,
) -> tuple[replies.Merge, Moves]:
    """After the commit, give the moves to `model_answers.follow`."""
    if discard_audio and kind != "clip":
        raise InvalidInput("`discard_audio` is only for merging clips.")
    with session.begin_nested() as trial:
        if kind == "tag":
            old, new = (project_tags.find(session, project, each) for each in (name, into))
            name, into = _distinct(kind, [TagSet(project.tags).names[column] for column in (old, new)])
            outcome = tags.merge(session, project, old, new, dry_run)
        elif kind == "annotator":
            people = [projects.named(session, project, Annotator, each) for each in (name, into)]
            name, into = _distinct(kind, [each.name for each in people])
            outcome = annotators.merge(session, project, *people)
        else:
            gone, kept = (projects.named(session, project, Clip, each) for each in (name, into))
            name, into = _distinct(kind, [gone.name, kept.name])
            outcome = clips.merge(session, project, gone, kept, discard_audio)
        changes = described(session, project, outcome, RULES[kind], dry_run)
        if dry_run:
            trial.rollback()
    return {"kind": kind, "name": name, "into": into, **changes}, {} if dry_run else outcome.moves


def _distinct(kind: Named, names: list[str]) -> list[str]:
    if names[0] == names[1]:
        raise InvalidInput(f"The {kind} {names[0]!r} cannot be merged into itself. Name two.")
    return names


def described(
    session: Session, project: Project, outcome: Outcome, rule: str, dry_run: bool
) -> replies.MergeChanges:
    examples = outcome.examples.head(EXAMPLES)
    clip_names, people = (
        name_lookup.names_of(session, table, examples[key])
        for table, key in ((Clip, "clip_id"), (Annotator, "annotator_id"))
    )
    return {
        "dry_run": dry_run,
        "annotations": outcome.counts[Annotation],
        "gold": outcome.counts[Gold],
        "rule": rule,
        "examples": [
            {"clip": clip_names[clip], "annotator": people.get(who), "tag": project.tags[slot], "kept": kept}
            for clip, who, slot, kept in examples.rows()
        ],
        "notes": outcome.notes,
    }
