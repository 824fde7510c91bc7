"""What a study publishes: the manuscript, its review, the reruns and the bundle."""

from typing import Literal

from domain.core.numbers import format_with_target
from domain.core.values import Blob, File, Value


class AgentProse(Value):
    """The sections that the writer wrote."""

    sections: dict[str, Blob]
    """Markdown, by the section's name."""
    models: tuple[str, ...]
    response: str = ""
    """What it changed in answer to the review or the PI, and what it did not."""


class Manuscript(Value):
    pdf: Blob
    files: tuple[File, ...]
    """All that a bundle holds under `manuscript/`: the PDF, its sources and its figures."""
    warnings: tuple[str, ...] = ()


class Check(Value):
    name: str
    passed: bool
    detail: str


class Review(Value):
    checks: tuple[Check, ...]

    @property
    def failures(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if not check.passed)


class Critique(Value):
    """Agents' opinion of a manuscript. It informs the PI, and blocks nothing."""

    team: str
    verdict: Literal["go", "limited", "no-go"]
    summary: tuple[str, ...]
    """The reasons for the verdict, and the weightiest findings, a line each."""
    asks_for_changes: bool
    """Whether it has findings for the writer, and not only gaps in coverage."""
    report: Blob
    """The full review, in Markdown."""
    models: tuple[str, ...]


class Replication(Value):
    """One metric of one job, run a second time."""

    job: str
    metric: str
    original: float
    rerun: float | None = None
    """The rerun's value, or None if it gave no result."""
    tolerance: float
    matches: bool

    @property
    def printed(self) -> tuple[str, str, str]:
        """The original value, the rerun's and the tolerance, as text."""
        rerun, original, tolerance = format_with_target(self.rerun, self.original, self.tolerance)
        return original, rerun, tolerance


class Bundle(Value):
    file: Blob
    key: str
    """The fingerprint of the key that signed it."""
    replications: tuple[Replication, ...] = ()
