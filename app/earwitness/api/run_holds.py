"""Keeps an automatic run from being pruned while a reader goes through it."""

from collections.abc import Callable
from typing import Annotated

from fastapi import BackgroundTasks, Depends, Query

from earwitness.api.common import BackendDep
from earwitness.services.consensus import renewal
from earwitness.services.paging import Listing

Hold = Annotated[
    int, Query(ge=0, le=86_400, description="For how many seconds the run must stay, to serve the next page.")
]
DEFAULT_SECONDS = 3_600


async def _holder(
    backend: BackendDep, tasks: BackgroundTasks, hold: Hold = DEFAULT_SECONDS
) -> Callable[..., Listing]:
    def holding(page: Listing, *run_ids: int) -> Listing:
        """`run_ids` are for a page that does not name its run. The write waits until the reply has left."""
        if hold and page["next"]:
            tasks.add_task(renewal.hold, backend, run_ids or [page["consensus"]], hold)
        return page

    return holding


Holding = Annotated[Callable[..., Listing], Depends(_holder)]
