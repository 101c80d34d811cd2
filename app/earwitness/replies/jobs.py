from typing import Any

from typing_extensions import TypedDict

from earwitness.choices import Status
from earwitness.replies.common import Problem, Time


class Progress(TypedDict):
    done: int
    total: int
    """0 while it is not known."""
    stage: str


class Worker(TypedDict):
    queue: str
    host: str
    device: str | None
    """Such as `cpu` or `cuda (NVIDIA L4)`. Null while the worker starts."""
    warning: str | None
    """Why it uses the CPU although its machine has a GPU."""


class Job(TypedDict):
    id: int
    project: str
    parent: int | None
    """The experiment's job that this one is a part of."""
    kind: str
    status: Status
    progress: Progress
    result: dict[str, Any] | None
    """The call that started the job says what this holds."""
    error: Problem | None
    warning: str | None
    """Set while no worker serves the job's queue."""
    attempts: int
    created_at: Time
    ended_at: Time | None
