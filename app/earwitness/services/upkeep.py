"""What every API process does in the background: recover jobs, and delete unused files."""

from contextlib import AbstractContextManager
from functools import partial

from earwitness.backend import Backend
from earwitness.services import chores, files, leases

EVERY_SECONDS = 1.0


def running(backend: Backend) -> AbstractContextManager[None]:
    return chores.repeating(EVERY_SECONDS, partial(leases.sweep, backend), partial(files.collect, backend))
