"""What is signed when an attempt at a task has ended."""

from datetime import datetime
from typing import Literal

from domain.core.values import Blob, Problem, Sha256, Value

Outcome = Literal["passed", "failed", "cancelled"]


class Receipt(Value):
    format: Literal[1] = 1
    project: str
    """The id of a project, or of a folder's repository."""
    run: int
    task: str
    attempt: int
    manifest: Sha256
    """The digest of the task as it was listed: its command, its entry and what it needs."""
    plan: Sha256
    command: tuple[str, ...]
    outcome: Outcome
    """How the task ended, judged by its exit status alone."""
    exit_status: int | None = None
    problem: Problem | None = None
    source_before: Sha256
    source_after: Sha256 | None = None
    """The digest of the same files after the task. Files that it added do not count."""
    rewritten: tuple[str, ...] = ()
    """The first few source files that the task changed or removed."""
    started_at: datetime
    seconds: float
    isolation: tuple[str, ...]
    log: Blob
