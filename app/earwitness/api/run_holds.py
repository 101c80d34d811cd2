"""Keeps an automatic run from being pruned while a reader goes through it."""

from dataclasses import dataclass
from typing import Annotated, TypeVar, cast

from fastapi import BackgroundTasks, Depends, Query

from earwitness.api.common import BackendDep
from earwitness.backend import Backend
from earwitness.replies import Paged
from earwitness.services.consensus import renewal

Hold = Annotated[
    int, Query(ge=0, le=86_400, description="For how many seconds the run must stay, to serve the next page.")
]
DEFAULT_SECONDS = 3_600


P = TypeVar("P", bound=Paged)


@dataclass(frozen=True)
class _Holder:
    backend: Backend
    tasks: BackgroundTasks
    seconds: int

    def __call__(self, page: P, *run_ids: int) -> P:
        """`run_ids` are for a page that does not name its run. The write waits until the reply has left."""
        if self.seconds and page["next"]:
            held = run_ids or [cast(int, page.get("consensus"))]
            self.tasks.add_task(renewal.hold, self.backend, held, self.seconds)
        return page


async def _holder(backend: BackendDep, tasks: BackgroundTasks, hold: Hold = DEFAULT_SECONDS) -> _Holder:
    return _Holder(backend, tasks, hold)


Holding = Annotated[_Holder, Depends(_holder)]
