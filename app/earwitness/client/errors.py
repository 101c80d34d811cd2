"""What a call raises when the service refuses it, cannot be reached, or fails a job."""

from typing import cast

from earwitness.client.replies import Job, Uploaded
from earwitness.errors import EarwitnessError
from earwitness.remedies import worded
from earwitness.replies import Explained


class ApiError(EarwitnessError):
    """`status` and `detail` are the problem document's. The message words the remedy for this client."""

    def __init__(self, status: int, fault: str | Explained) -> None:
        explained = Explained(detail=fault) if isinstance(fault, str) else fault
        super().__init__(worded(explained, "client"))
        self.status = status  # type: ignore[misc]  # the service decides it, not the class
        self.detail, self.explained = explained["detail"], explained


class Unreachable(ApiError):
    def __init__(self, detail: str) -> None:
        super().__init__(503, detail)


class JobFailed(ApiError):
    """A job ended with an error, or was cancelled."""

    def __init__(self, job: Job) -> None:
        if error := job["error"]:
            super().__init__(error["status"], error)
        else:
            super().__init__(409, f"Job {job['id']} was cancelled.")
        self.job = job


class FilesRejected(ApiError):
    """An upload stored all but some of its files. `files` has the status of each."""

    def __init__(self, files: list[Uploaded], rejected: list[Uploaded]) -> None:
        super().__init__(
            422,
            f"Rejected {len(rejected):,} of {len(files):,} files, and stored the others. "
            f"The first is {rejected[0]['name']!r}: {worded(cast(Explained, rejected[0]), 'client')}",
        )
        self.files = files


class StaleWarning(UserWarning):
    """A result is out of date, and the key may not run the consensus that would renew it."""
