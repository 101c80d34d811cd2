"""The crowd's agreement. A run keeps it. Without one that does, it is worked out from the present votes."""

from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.agreement import summary
from earwitness.db.tables import Project
from earwitness.services.consensus import consensus, snapshots


def describe(session: Session, project: Project, run_id: int | None) -> replies.Agreement:
    run = consensus.chosen(session, project, run_id)
    if run and (kept := consensus.agreement_of(project, run)):
        return {"consensus": run.id, "stale": consensus.source(project, run)["stale"], **kept}
    votes = snapshots.take(session, project, excluded=run.settings["exclude"] if run else ())
    found = summary.from_votes(votes.clip, votes.tree.counted(votes.answer), votes.single)
    return {"consensus": None, "stale": False, **summary.describe(found, dict(enumerate(votes.tags.names)))}
