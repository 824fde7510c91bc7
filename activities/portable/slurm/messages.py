"""What passes between us and a cluster, as JSON."""

from typing import Any, Literal, TypedDict

from activities.portable.collection import CollectedOutputs, ProblemJson
from activities.portable.inspection.changes import ApprovedInputs
from activities.portable.inspection.json_types import BlobJson


class ClusterInfo(TypedDict):
    root: str
    home: str
    user: str
    host: str
    search_path: str


class ClusterOptions(TypedDict):
    """How jobs are isolated on a cluster."""

    isolation: str
    bwrap: str
    system_paths: list[str]
    container_engine: list[str] | None
    container_args: list[str]
    timeout: float


class JobRequest(TypedDict):
    """All that a node needs to run one attempt. It holds secrets, and is removed at the end."""

    root: str
    layout: dict[str, Any]
    """An `AttemptLayout` as JSON."""
    argv: list[str]
    env: dict[str, str]
    secrets: dict[str, str]
    variables: dict[str, str]
    """The variables that `setup` set, which the login node fills in."""
    python: str | None
    means: ClusterOptions
    approved: ApprovedInputs
    code: BlobJson
    hook: str | None
    masks: list[tuple[str, str]]
    """Each text to hide in the log, with its replacement, as Latin-1."""
    gpus: int
    timeout: float
    grace: float
    log_limit: int
    most_files: int
    metrics_size: int


class ProcessOutcome(TypedDict):
    """A `ProcessResult` as JSON."""

    started: float
    ended: float
    reason: str
    status: int | None


class AttemptReport(TypedDict):
    """What a manifest says of a run, as the machine that ran it saw it."""

    isolation: list[str]
    hardware: dict[str, object]
    harvest: CollectedOutputs
    fault: ProblemJson | None
    """An error found outside the job's process. It takes precedence over the exit status."""
    earlier: float
    """The seconds that it ran before Slurm put it back in the queue."""
    seen: str | None
    """The report of its `Observer`, if it had one."""


class AttemptEnding(TypedDict):
    kind: Literal["ended", "lost", "preempted"]
    outcome: ProcessOutcome
    report: AttemptReport


class StatusQuery(TypedDict):
    folder: str
    offset: int
    """How much of the log we have."""
    is_unwanted: bool


class StatusReply(TypedDict):
    log: str
    """The new part of the log, in Base64, as are the outputs."""
    has_more: bool
    note: str | None
    """Why it waits. None leaves the last one standing."""
    ending: AttemptEnding | None
    outputs: dict[str, str]


def empty_report() -> AttemptReport:
    nothing = {"system": "", "machine": "", "processor": "", "cpus": 0, "memory": 0}
    harvest = CollectedOutputs(files=None, metrics=None, fault=None, steps=[])
    return AttemptReport(
        isolation=[], hardware=dict(nothing), harvest=harvest, fault=None, earlier=0, seen=None
    )
