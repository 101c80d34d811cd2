"""Small batches of answers that arrive while their project is being written share the next transaction.

A transaction costs about as much for thirty answers as for one, so many clients at once go several times
faster. Each still gets its own counts or its own error, and only after the commit.
"""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from anyio import to_thread

from earwitness.backend import Backend
from earwitness.errors import EarwitnessError
from earwitness.replies import Stored
from earwitness.services.projects import projects
from earwitness.services.projects.aliases import SentTags
from earwitness.services.votes import erasures, ingest

Records = Sequence[Mapping[str, Any]]
GROUP_ANSWERS = 1_000


@dataclass(frozen=True)
class _Request:
    records: Records
    include_deleted: bool
    outcome: asyncio.Future[Stored]


class WriteBatcher:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._waiting: dict[str, deque[_Request]] = {}
        self._writers: set[asyncio.Task[None]] = set()  # the event loop holds tasks only weakly

    async def store(self, project_name: str, records: Records, include_deleted: bool = False) -> Stored:
        request = _Request(records, include_deleted, asyncio.get_running_loop().create_future())
        if project_name not in self._waiting:
            self._waiting[project_name] = deque()
            writer = asyncio.create_task(self._drain(project_name))
            self._writers.add(writer)
            writer.add_done_callback(self._writers.discard)
        self._waiting[project_name].append(request)
        return await asyncio.shield(request.outcome)

    async def _drain(self, project_name: str) -> None:
        waiting = self._waiting[project_name]
        try:
            while waiting:
                await self._settle(project_name, _next_group(waiting))
        finally:
            del self._waiting[project_name]

    async def _settle(self, project_name: str, group: list[_Request]) -> None:
        try:
            outcomes = await to_thread.run_sync(self._write, project_name, group)
        except Exception as error:
            for request in group:
                # One bad batch must not fail the others.
                if isinstance(error, EarwitnessError) and len(group) > 1:
                    await self._settle(project_name, [request])
                else:
                    request.outcome.set_exception(error)
        else:
            for request, outcome in zip(group, outcomes, strict=True):
                request.outcome.set_result(outcome)

    def _write(self, project_name: str, group: list[_Request]) -> list[Stored]:
        records = [row for request in group for row in request.records]
        sizes = [len(request.records) for request in group]
        max_votes = self._backend.settings.max_batch_votes
        with self._backend.write(project_name) as session:
            project = projects.get(session, project_name, lock=True)
            answers = ingest.from_records(records, SentTags(session, project), max_votes, gold=False)
            assert answers.annotators is not None
            kept = np.repeat([request.include_deleted for request in group], sizes)
            deleted = erasures.gone(session, project, answers.annotators.unique())
            kept |= ~answers.annotators.is_in(deleted).to_numpy()
            merged = ingest.merge_request(
                session, project, answers if kept.all() else answers.take(kept), max_votes
            )
        before, outcomes = np.append(0, kept.cumsum()), []
        for start, stop in pairwise(accumulate(sizes, initial=0)):
            outcomes.append(outcome := merged.outcome(slice(before[start], before[stop])))
            if left_out := int((~kept[start:stop]).sum()):
                outcome["deleted"] = left_out
        return outcomes


def _next_group(waiting: deque[_Request]) -> list[_Request]:
    """Take requests in order, up to the first that touches an answer of an earlier one."""
    group = [waiting.popleft()]
    size, seen = len(group[0].records), set[tuple[str, str]]()
    while waiting and (size := size + len(waiting[0].records)) <= GROUP_ANSWERS:
        seen |= _pairs(group[-1])
        if not seen.isdisjoint(_pairs(waiting[0])):
            break
        group.append(waiting.popleft())
    return group


def _pairs(request: _Request) -> set[tuple[str, str]]:
    return {(record["clip"].strip(), record["annotator"].strip()) for record in request.records}
