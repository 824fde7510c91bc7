"""What the engineer tried, round by round, and the experiment that agents propose."""

from typing import Annotated, Literal

from pydantic import Field

from domain.core.fields import Text
from domain.core.values import Blob, Sha256, Value
from domain.study.protocols import RunProtocol

Account = Annotated[Text, Field(max_length=3000)]
Outcome = Literal["kept", "reverted", "checks failed", "pilot failed"]


class ChecksSummary(Value):
    """The result of the repository's own checks on one version of the code."""

    verdict: Literal["stale", "failed", "pending", "passed"]
    reasons: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    """Tasks that do not pass now, unless they failed on the PI's code too; or broken manifests."""
    failed_before: tuple[str, ...] = ()
    receipts: tuple[Blob, ...] = ()
    logs: dict[str, Blob] = {}
    """The log of each task that failed."""


class CodeVersion(Value):
    """Changed code, with the way to run it and what is known of it."""

    summary: str
    """What was changed, in the words of the agent that changed it."""
    code: Blob
    patch: Blob
    """The patch from the PI's code to this version."""
    files: tuple[str, ...]
    """A summary line for each file that differs from the PI's code."""
    protocol: RunProtocol
    checks: ChecksSummary
    pilot: int | None = None
    control: int | None = None
    """The pilot of its baseline arm on the PI's own code."""


class Round(Value):
    assignment: str
    number: int
    version: CodeVersion
    outcome: Outcome
    """How the round ended. `reverted` code works, and does no better than the kept version."""
    corrects: bool = False
    """Whether the engineer found a fault in the kept version, which is then never proposed."""


class Sizing(Value):
    seeds: int = Field(ge=2)
    """How many of each arm."""
    smallest_effect: float = Field(gt=0)
    """The smallest difference in the first metric that would matter, in that metric's units. It
    becomes the margin within which the arms count as equivalent."""
    rationale: Account
    """Why that difference matters, and why so many seeds, in two to four sentences."""
    concerns: tuple[Account, ...] = Field(default=(), max_length=8)
    """What in the diff or the pilots the PI should look at before approving."""


class ProposedExperiment(Value):
    inputs: Sha256
    base: Blob
    """The PI's code, which the patch applies to."""
    version: CodeVersion
    sizing: Sizing
    models: tuple[str, ...] = ()
    """The models that built the experiment. Empty for an MCP host's agent."""
