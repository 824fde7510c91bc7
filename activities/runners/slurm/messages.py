"""What passes between us and a cluster, as JSON."""

from typing import Any, Literal, TypedDict

from activities.capture.changes import Approved
from activities.capture.shapes import Stored
from activities.runners.harvest import Fault, Harvest


class Greeting(TypedDict):
    root: str
    home: str
    user: str
    host: str
    search_path: str


class Means(TypedDict):
    """How a job is isolated there."""

    isolation: str
    bwrap: str
    system_paths: list[str]
    container_engine: list[str] | None
    container_args: list[str]
    timeout: float


class Ticket(TypedDict):
    """All that a node needs to run one attempt. It holds secrets, and is removed at the end."""

    root: str
    layout: dict[str, Any]
    """A `Layout`."""
    argv: list[str]
    env: dict[str, str]
    secrets: dict[str, str]
    variables: dict[str, str]
    """Those that `setup` set, which the agent fills in."""
    python: str | None
    means: Means
    approved: Approved
    code: Stored
    hook: str | None
    masks: list[tuple[str, str]]
    """As Latin-1."""
    gpus: int
    timeout: float
    grace: float
    log_limit: int
    most_files: int
    metrics_size: int


class Outcome(TypedDict):
    """A `Result`."""

    started: float
    ended: float
    reason: str
    status: int | None


class Report(TypedDict):
    """What a manifest says of a run, as the machine that ran it saw it."""

    isolation: list[str]
    hardware: dict[str, object]
    harvest: Harvest
    fault: Fault | None
    """It counts before the exit status."""
    earlier: float
    """The seconds that it ran before Slurm put it back in the queue."""
    seen: str | None
    """The report of its `Observer`, if it had one."""


class Ending(TypedDict):
    kind: Literal["ended", "lost", "preempted"]
    outcome: Outcome
    report: Report


class Question(TypedDict):
    folder: str
    offset: int
    """How much of the log we have."""
    is_unwanted: bool


class Answer(TypedDict):
    log: str
    """In Base64, as are the outputs."""
    has_more: bool
    note: str | None
    """Why it waits. None leaves the last one standing."""
    ending: Ending | None
    outputs: dict[str, str]


def unstarted() -> Report:
    nothing = {"system": "", "machine": "", "processor": "", "cpus": 0, "memory": 0}
    harvest = Harvest(files=None, metrics=None, fault=None, steps=[])
    return Report(
        isolation=[], hardware=dict(nothing), harvest=harvest, fault=None, earlier=0, seen=None
    )
