"""Links that let their holders answer. Like a key, a link is stored only as a hash."""

import secrets
import time
from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.db.tables import Annotator, Invitation, Participant, Project
from earwitness.errors import Conflict, InvalidInput
from earwitness.names import clean_name
from earwitness.services import paging
from earwitness.services.paging import Page
from earwitness.services.projects import aliases, keys, name_lookup, projects

PREFIX = "ewl_"
OPEN_PLACES = 100
_CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # none looks like another


def create(
    session: Session, project: Project, annotator: str | None, places: int | None, days: float | None
) -> tuple[Invitation, str]:
    """Return it with its secret, which cannot be had again."""
    secret = PREFIX + secrets.token_urlsafe(32)
    invitation = Invitation(project_id=project.id, digest=keys.digest(secret), paused=False)
    invitation.places = OPEN_PLACES if annotator is None else 1
    if annotator is not None:
        (name,) = aliases.resolve(session, project, "annotator", [clean_name(annotator, "annotator")])
        invitation.annotator_id = name_lookup.ensure(session, project, Annotator, [name])[name]
    change(invitation, places=places, days=days)
    session.add(invitation)
    session.flush()
    if invitation.annotator_id is not None:
        participant = session.get(Participant, invitation.annotator_id)
        participant = participant or enrol(session, invitation, invitation.annotator_id)
        participant.digest = None  # whoever had joined under this name may not have been them
    return invitation, secret


def enrol(session: Session, invitation: Invitation, annotator_id: int) -> Participant:
    code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(8))
    session.add(participant := Participant(annotator_id=annotator_id, invitation_id=invitation.id, code=code))
    return participant


def change(
    invitation: Invitation, paused: bool | None = None, places: int | None = None, days: float | None = None
) -> None:
    if invitation.digest is None:
        raise Conflict(f"Invitation {invitation.id} is revoked for good. Make a new one.")
    if places is not None and invitation.annotator_id is not None:
        raise InvalidInput("A personal link has one place. Give either an annotator or a number of places.")
    invitation.paused = invitation.paused if paused is None else paused
    invitation.places = places or invitation.places
    invitation.expires_at = invitation.expires_at if days is None else time.time() + 86_400 * days


def has_expired(invitation: Invitation) -> bool:
    return invitation.expires_at is not None and invitation.expires_at <= time.time()


def joined(session: Session, invitation_ids: Sequence[int]) -> dict[int, int]:
    counts = select(Participant.invitation_id, func.count()).group_by(Participant.invitation_id)
    query = counts.where(Participant.invitation_id.in_(invitation_ids))
    return dict.fromkeys(invitation_ids, 0) | dict(session.execute(query).all())


def listing(session: Session, project: Project, page: Page) -> replies.Listing[replies.Invitation]:
    query = select(Invitation).filter_by(project_id=project.id)
    rows, cursor = paging.fetch(session, query, page, Invitation.id, newest_first=True)
    return {"items": describe(session, [row[0] for row in rows]), "next": cursor}


def describe(session: Session, invitations: Sequence[Invitation]) -> list[replies.Invitation]:
    names = name_lookup.names_of(session, Annotator, (each.annotator_id or 0 for each in invitations))
    counts, items = joined(session, [each.id for each in invitations]), []
    for each in invitations:
        item: replies.Invitation = {
            "id": each.id,
            "annotator": names.get(each.annotator_id or 0),
            "status": "paused" if each.paused else "active",
            "places": each.places,
            "joined": 1 if each.annotator_id else counts[each.id],
            "expires_at": None if each.expires_at is None else projects.timestamp(each.expires_at),
            "created_at": projects.timestamp(each.created_at),
        }
        if each.digest is None or has_expired(each):
            item["status"] = "revoked" if each.digest is None else "expired"
        items.append(item)
    return items
