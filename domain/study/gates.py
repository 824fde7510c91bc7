"""A gate: the question put to a PI about one exact version of something."""

from datetime import datetime
from typing import Literal

from domain.core.spending import Limits
from domain.core.values import Sha256, Value

GateKind = Literal["scope", "idea", "contract", "budget", "release"]
Decision = Literal["approve", "reject", "revise"]
GateStatus = Literal["pending", "approved", "rejected", "revised", "withdrawn"]
Basis = Literal["decision", "run --approve", "full-auto policy"]


class Gate(Value):
    id: str
    kind: GateKind
    version: int
    target: Sha256
    opened_at: datetime
    job_hours: float | None = None
    """The limit that a budget gate proposes for jobs."""
    limits: Limits | None = None
    """The limits that a budget gate proposes for agents."""
    status: GateStatus = "pending"
    decided_by: str | None = None
    decided_at: datetime | None = None
    basis: Basis | None = None
    reason: str | None = None


class GateRefusal(Value):
    """A version that a PI turned down. No gate opens on it again unless they ask."""

    target: Sha256
    how: Literal["rejected", "revised", "voided"]
    reason: str


class PiFeedback(Value):
    """A PI's reason for turning down what agents proposed, which goes back to the agents."""

    how: Literal["rejected", "revised"]
    reason: str
    hypotheses: tuple[str, ...] = ()
