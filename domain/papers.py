"""What a study publishes: the manuscript, its review, the reruns and the bundle."""

from domain.values import Blob, File, Value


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


class Replication(Value):
    """One metric of one job, run a second time."""

    job: str
    metric: str
    original: float
    rerun: float | None = None
    """None if the rerun gave no result."""
    tolerance: float
    matches: bool


class Bundle(Value):
    file: Blob
    key: str
    """The fingerprint of the key that signed it."""
    replications: tuple[Replication, ...] = ()
