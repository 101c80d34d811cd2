from typing import Annotated

from fastapi import Request
from pydantic import AfterValidator, BeforeValidator, Field

from earwitness import replies
from earwitness.api.common import Body, Id, Name, Paging, Scope, project_router
from earwitness.db.tables import Invitation
from earwitness.names import clean_name
from earwitness.services.collecting import briefing, invitations, long_clips, participants
from earwitness.services.projects import keys, projects

router = project_router("invitations")
Places = Annotated[int | None, Field(ge=1, le=100_000)]
Days = Annotated[float | None, Field(gt=0, le=3_650)]
Share = Annotated[float, Field(ge=0, le=1)]
Words = Annotated[str, Field(max_length=20_000, pattern=r"^[^\x00]*$")]
Label = Annotated[
    Annotated[Name, AfterValidator(lambda name: clean_name(name, "code's or round's"))] | None,
    BeforeValidator(lambda name: None if name == "" else name),
]
LOCAL_ONLY = (
    "The service has no keys, so this link works only on its own machine. To let others in, and keep them "
    "from the rest, run `earwitness keys create`."
)


class NewInvitation(Body):
    annotator: Name | None = None
    """Without one, the link is open to many."""
    places: Places = None
    """How many people may join an open link. 100 by default."""
    days: Days = None
    """The link expires after this long. By default it does not."""


class InvitationChange(Body):
    paused: bool | None = None
    places: Places = None
    days: Days = None
    """From now."""


class ParticipantChange(Body):
    annotator: Name
    paused: bool | None = None
    passed: bool | None = None
    """True lets someone work whatever their first round's result."""


class BriefingSettings(Body):
    instructions: Words = ""
    pass_mark: Share = 0
    """The share of the first round's clips that must be right. With 0 it is only practice."""
    gold_share: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    """The chance that a later clip is a gold one."""
    clips_each: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    """How many clips one person gets after the first round. Null: as many as are worth asking."""
    answers_per_minute: Annotated[int, Field(ge=1, le=300)] = 60
    completion_code: Label = None
    """Null gives each person a code of their own."""
    round: Label = None
    timed: bool | None = None
    """Whether annotators draw events. Null: they do if the project has timed answers or gold."""
    sample_rate: Annotated[int, Field(ge=8_000, le=48_000)] = 44_100


class BriefingChange(BriefingSettings):
    practice: Annotated[int, Field(ge=0, le=100)] | Annotated[list[Name], Field(max_length=100)] = 0
    """The first round: a number of gold clips, or their names."""
    examples: dict[str, Annotated[list[Name], Field(max_length=5)]] = {}
    """Clips to play as examples, by tag. Other tags keep theirs."""


@router.post("/invitations", status_code=201)
def invite(request: Request, scope: Scope, new: NewInvitation | None = None) -> replies.Invited:
    """Make a link that lets its holder answer, and nothing else."""
    new = new or NewInvitation()
    with scope.write(beside_import=True) as (session, project):
        invitation, secret = invitations.create(session, project, new.annotator, new.places, new.days)
        (described,) = invitations.describe(session, [invitation])
        too_long = long_clips.warning(session, project)
    # A browser sends no fragment, so the secret reaches no proxy's log and no Referer.
    site = scope.backend.settings.public_url or request.headers.get("origin") or request.base_url
    warning = " ".join(filter(None, (None if keys.are_on(scope.backend) else LOCAL_ONLY, too_long))) or None
    return {**described, "url": f"{str(site).rstrip('/')}/answer#{secret}", "warning": warning}


@router.get("/invitations")
def list_invitations(scope: Scope, page: Paging) -> replies.Listing[replies.Invitation]:
    """Newest first, without their links."""
    with scope.read() as (session, project):
        return invitations.listing(session, project, page)


@router.patch("/invitations/{invitation}")
def change_invitation(scope: Scope, invitation: Id, change: InvitationChange) -> replies.Invitation:
    """Pause or resume a link for all who use it, or give it more places or time."""
    with scope.write(beside_import=True) as (session, project):
        stored = projects.numbered(session, project, Invitation, invitation)
        invitations.change(stored, change.paused, change.places, change.days)
        return invitations.describe(session, [stored])[0]


@router.delete("/invitations/{invitation}", status_code=204)
def revoke_invitation(scope: Scope, invitation: Id) -> None:
    """End a link for good, also for those who have joined by it. Their answers stay."""
    with scope.write(beside_import=True) as (session, project):
        projects.numbered(session, project, Invitation, invitation).digest = None


@router.get("/participants")
def list_participants(scope: Scope, page: Paging) -> replies.Listing[replies.Participant]:
    """Those who have been invited or have joined, newest first, with how much they have done and how well."""
    with scope.read() as (session, project):
        return participants.listing(session, project, page)


@router.patch("/participants")
def change_participant(scope: Scope, change: ParticipantChange) -> replies.Participant:
    """Pause or resume one person, or overrule their first round."""
    with scope.write(beside_import=True) as (session, project):
        return participants.change(session, project, change.annotator, change.paused, change.passed)


@router.get("/briefing")
def read_briefing(scope: Scope) -> replies.Briefing:
    """What those who answer through a link are told and asked."""
    with scope.read() as (session, project):
        return briefing.describe(session, project)


@router.patch("/briefing")
def change_briefing(scope: Scope, change: BriefingChange) -> replies.Briefing:
    """Change the fields that are given, for all of the project's links."""
    with scope.write(beside_import=True) as (session, project):
        briefing.change(session, project, change.model_dump(exclude_unset=True))
        return briefing.describe(session, project)
