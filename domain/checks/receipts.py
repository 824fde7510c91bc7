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
    """From the exit status alone."""
    exit_status: int | None = None
    problem: Problem | None = None
    source_before: Sha256
    source_after: Sha256 | None = None
    """Of the same files when it had ended. Files that it added are no part of the source."""
    rewritten: tuple[str, ...] = ()
    """The first of the files that it changed or removed."""
    started_at: datetime
    seconds: float
    isolation: tuple[str, ...]
    log: Blob
