"""The lab hosts that run jobs. Each is known by its key, so its name enters no bundle."""

import hashlib
from typing import Annotated

from pydantic import StringConstraints

from domain.core.signatures import Signed
from domain.core.values import Value

DEFAULT_QUEUE = "default"
Queue = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\w.-]{1,60}$")]


class LabHost(Value):
    key: str
    """The lab host's public key, in hex."""
    name: str
    queues: tuple[str, ...]
    is_runner: bool
    """Whether it lacks the installation's key, and so signs with its own."""
    endorsement: Signed | None = None

    @property
    def id(self) -> str:
        return hashlib.sha256(bytes.fromhex(self.key)).hexdigest()[:12]

    @property
    def may_run_jobs(self) -> bool:
        return self.endorsement is not None or not self.is_runner


def job_queue_suffix(queue: str | None) -> str:
    """The last part of the name of the Temporal task queue that serves a job queue."""
    return f"jobs/{queue or DEFAULT_QUEUE}"


def host_queue_suffix(id: str) -> str:
    return f"host/{id}"
