"""The crowd's agreement in a run, for the service and `aggregate`."""

from dataclasses import replace

import numpy as np

from earwitness.agreement.summary import Summary, summarise
from earwitness.timeline import Timeline
from earwitness_worker.consensus import NOT_ASKED, Consensus, Votes


def given(votes: Votes, line: Timeline | None) -> Votes:
    """Votes that only follow from marks on other clips are left out, so that nothing counts twice."""
    if line and line.derived.any():
        return replace(votes, answer=np.where(line.derived, np.int8(NOT_ASKED), votes.answer))
    return votes


def of(votes: Votes, fitted: Consensus, line: Timeline | None) -> Summary:
    votes = given(votes, line)
    return summarise(votes.clip, votes.answer, *votes.by_clip, votes.single, fitted.labels)
