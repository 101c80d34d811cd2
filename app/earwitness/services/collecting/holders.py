"""Who holds a link. An open link can only be traded for a place, which has a secret of its own."""

import secrets
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from earwitness.backend import Backend
from earwitness.db.tables import Annotator, Invitation, Participant, Project
from earwitness.errors import Conflict, Forbidden, Unauthorized
from earwitness.services.collecting import invitations
from earwitness.services.projects import aliases, keys, name_lookup, projects
from earwitness.services.votes import erasures

# The browser makes a place's secret, so that joining can be repeated after a lost reply. With its own prefix
# it cannot be a link's, which would make everyone who opens that link one person.
PLACE_PREFIX = "ewp_"
PREFIXES = (invitations.PREFIX, PLACE_PREFIX)
_GONE = "This link does not work any more, or is incomplete. Ask whoever sent it for a new one."


@dataclass(frozen=True)
class Holder:
    project_id: int
    project_name: str  # only to take turns by
    invitation_id: int
    annotator_id: int | None  # None for an open link


def check(backend: Backend, secret: str) -> Holder:
    query = (
        select(Invitation, Project.name, Participant)
        .select_from(Invitation)
        .join(Project)
        .where(Project.hidden_until.is_(None))
    )
    if secret.startswith(PLACE_PREFIX):
        link, digest = Participant.invitation_id == Invitation.id, Participant.digest
    else:
        link, digest = Participant.annotator_id == Invitation.annotator_id, Invitation.digest
    query = query.outerjoin(Participant, link).where(digest == keys.digest(secret))
    with backend.read() as session:
        if (row := session.execute(query).first()) is None:
            raise Unauthorized(_GONE)
    invitation, project_name, participant = row
    _require_live(invitation, participant)
    who = participant.annotator_id if participant else invitation.annotator_id
    return Holder(invitation.project_id, project_name, invitation.id, who)


def project_of(session: Session, holder: Holder, *, lock: bool = False) -> Project:
    return projects.get(session, holder.project_id, lock=lock)


def participant_of(session: Session, holder: Holder) -> Participant:
    """Checks again, because a body may arrive long after its request was admitted."""
    if holder.annotator_id is None:
        raise Conflict("This link is open to many. Join it first.")
    if (participant := session.get(Participant, holder.annotator_id)) is None:
        raise Unauthorized(_GONE)
    _require_live(session.get(Invitation, holder.invitation_id), participant)
    return participant


def join(session: Session, project: Project, holder: Holder, secret: str, claimed_id: str | None) -> None:
    """A place is always a new annotator, whatever id is claimed."""
    if holder.annotator_id is not None:
        raise Forbidden("This link is personal, and has no other places.")
    invitation, digest = _require_live(session.get(Invitation, holder.invitation_id)), keys.digest(secret)
    if earlier := session.scalar(select(Participant).filter_by(digest=digest)):
        if (earlier.invitation_id, earlier.claimed_id) == (invitation.id, claimed_id):
            return
        raise Conflict("That secret belongs to another place. Make a new one.")
    if invitations.joined(session, [invitation.id])[invitation.id] >= invitation.places:
        raise Conflict("All places on this link are taken. Thank you for coming.")
    namesake = select(Participant).filter_by(invitation_id=invitation.id, claimed_id=claimed_id)
    if claimed_id and session.scalar(namesake):
        raise Conflict(
            "Someone has already started with this id. If that was you, go on in the browser in which you "
            "began, or ask whoever sent the link for a personal one."
        )
    name = None if project.storing else claimed_id  # an import that is still hidden may have that name
    while name is None or _is_taken(session, project, name):
        name = f"{claimed_id or 'guest'}-{secrets.token_hex(3)}"
    annotator_id = name_lookup.ensure(session, project, Annotator, [name])[name]
    participant = invitations.enrol(session, invitation, annotator_id)
    participant.claimed_id, participant.digest = claimed_id, digest


def _is_taken(session: Session, project: Project, name: str) -> bool:
    return bool(
        name_lookup.find(session, project, Annotator, [name])
        or aliases.find(session, project, "annotator", [name])
        or erasures.among(session, project, [name])
    )


def _require_live(invitation: Invitation | None, participant: Participant | None = None) -> Invitation:
    if invitation is None or invitation.digest is None:
        raise Unauthorized(_GONE)
    if invitations.has_expired(invitation):
        raise Unauthorized("This link has expired. Ask whoever sent it for a new one.")
    if invitation.paused or (participant and participant.paused):
        raise Forbidden("This link is paused. Come back later.")
    return invitation
