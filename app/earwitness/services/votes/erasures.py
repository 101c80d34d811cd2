"""Deleting an annotator for good. Next week's export still holds their answers, and must not bring them back.

What is kept is a salted hash of each of their names. It tells whether a given name was theirs.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b
from itertools import chain

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from earwitness import name_forms
from earwitness.db.bulk import chunks, select_among, upsert
from earwitness.db.engine import note_erasure
from earwitness.db.tables import Alias, Annotation, Annotator, Clip, Erasure, Job, Project
from earwitness.services.audio import audio_links
from earwitness.services.importing import import_history
from earwitness.services.models import model_answers
from earwitness.services.projects import aliases, name_lookup, projects
from earwitness.services.votes import redaction

_LIFTED = b"lifted"  # a second kind of hash, for those whom an import has brought back
_FORM = b"form"  # and a third, for the forms of their names that nothing published may hold


def erase(session: Session, project: Project, name: str) -> None:
    annotator = projects.named(session, project, Annotator, name)
    names = [annotator.name, *session.scalars(select(Alias.name).where(Alias.annotator_id == annotator.id))]
    _forget(session, project, names)
    for job in session.scalars(select(Job).filter_by(project_id=project.id, kind="import", ended_at=None)):
        job.settings = {**job.settings, "include_deleted": False}  # this is the later request

    heard = session.scalars(select(Clip.name).join(Annotation).where(Annotation.annotator_id == annotator.id))
    clips = heard.all()
    project.annotation_count -= annotator.annotation_count
    project.annotator_count -= 1
    project.revision += 1
    session.delete(annotator)
    audio_links.relink(session, project, clips)
    model_answers.forget_soon(session, project)


def among(session: Session, project: Project, names: Iterable[str], kind: bytes = b"") -> list[str]:
    """Return those of the names that a deleted annotator had."""
    erased = _erased(session, project)
    digests = _digests(project, names if erased else (), kind)
    return [name for digest, name in digests.items() if digest in erased]


def recogniser(session: Session, project: Project) -> Callable[[Iterable[str]], list[str]] | None:
    """Tells which of some `name_forms` were a deleted annotator's. None if nobody was deleted."""
    erased = _erased(session, project)

    def theirs(forms: Iterable[str]) -> list[str]:
        parts = (_digests(project, part, _FORM) for part in chunks(forms))
        return [part[digest] for part in parts for digest in part.keys() & erased]

    return theirs if erased else None


def _erased(session: Session, project: Project) -> set[str]:
    return set(session.scalars(select(Erasure.digest).where(Erasure.project_id == project.id)))


def gone(session: Session, project: Project, names: Iterable[str]) -> list[str]:
    """Return those of `among` that nobody has been given since, as by a rename or an invitation."""
    if not (erased := among(session, project, names)):
        return []
    known = {
        *name_lookup.find(session, project, Annotator, erased),
        *aliases.find(session, project, "annotator", erased),
    }
    return [name for name in erased if name not in known]


def redact_failure(session: Session, project: Project, job: Job) -> None:
    """An import that ends early has not found who in its file was deleted, so try all that it quotes."""
    quoted = re.findall(r"""(?=(['"])(.*?)\1)""", f"{job.settings} {job.error and job.error['detail']}")
    if names := among(session, project, {text for _, text in quoted}):
        redaction.redact_job(job, names)
        note_erasure(session)


def lift(session: Session, project: Project, names: Collection[str]) -> None:
    for chunk in chunks(_digests(project, names)):
        session.execute(delete(Erasure).where(Erasure.project_id == project.id, Erasure.digest.in_(chunk)))
    _remember(session, project, _digests(project, names, _LIFTED))


def erase_again(session: Session, project: Project, leaving: Collection[int]) -> None:
    """These annotators go with an import that is taken back. It may have brought some of them back."""
    known = defaultdict(list)
    for owner, name in ((Annotator.id, Annotator.name), (Alias.annotator_id, Alias.name)):
        for number, text in chain.from_iterable(select_among(session, select(owner, name), owner, leaving)):
            known[number].append(text)
    if deleted := set(among(session, project, chain.from_iterable(known.values()), _LIFTED)):
        _forget(session, project, [name for each in known.values() if deleted & {*each} for name in each])


def _forget(session: Session, project: Project, names: Collection[str]) -> None:
    project.salt = project.salt or secrets.token_hex(16)
    _remember(session, project, _digests(project, names) | _digests(project, name_forms.of(names), _FORM))
    redaction.redact_jobs(session, project, names)
    import_history.forget(session, project, names)


def _remember(session: Session, project: Project, digests: Iterable[str]) -> None:
    if rows := [{"project_id": project.id, "digest": digest} for digest in digests]:
        session.execute(upsert(session, Erasure).on_conflict_do_nothing(), rows)


def _digests(project: Project, names: Iterable[str], kind: bytes = b"") -> dict[str, str]:
    salt = bytes.fromhex(project.salt or "")
    return {
        blake2b(name.encode(), digest_size=16, salt=salt, person=kind).hexdigest(): name for name in names
    }
