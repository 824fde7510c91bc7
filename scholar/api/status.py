"""A project's status document."""

from collections import Counter
from datetime import UTC, datetime

from activities.bundles.old_bundles import withdraw_if_unsafe
from activities.execution.slurm import mirrors
from activities.installation.leases import waits_for_hosts
from activities.installation.outputs import log_tail
from domain.core.values import Blob, Problem, Value
from domain.process import status
from domain.process.decide import PROJECTS
from domain.process.failures import HeldArm, cause_of, failed_jobs, held_arms
from domain.process.next_action import NextAction, next_action
from domain.process.rules.guards import authorise
from domain.study.gates import GateKind
from domain.study.states import State
from outbox.disk import disk_full, has_space
from scholar.api.printed import PrintedReproduction, printed_reproduction
from scholar.api.service import ROOM_FOR_A_COMMIT, Call
from workflows.names import workflow_id


class PendingGate(Value):
    id: str
    kind: GateKind


class StatusError(Problem):
    job: str | None = None
    log_tail: str | None = None


class JobFailure(Problem):
    job: str


class Spend(Value):
    job_hours: float
    job_hours_limit: float | None
    tokens: int
    tokens_limit: int
    usd: float | None
    """None if a model's price is unknown."""
    usd_limit: float | None


class AgentCounts(Value):
    """How many agents of the present assignment have each status."""

    running: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    waiting_until: datetime | None = None
    """When the last of them tries again, after a rate limit or an outage."""


class Status(Value):
    id: str
    name: str
    state: State
    revision: int
    workflow_id: str
    temporal_url: str | None
    stages: tuple[status.Stage, ...]
    gates: tuple[PendingGate, ...]
    next_action: NextAction
    jobs: status.JobCounts
    """Counts of the latest contract's jobs, with its reruns. Pilots are not counted."""
    agents: AgentCounts
    seconds_left: float | None
    spend: Spend
    contract: int | None
    """The version of the contract in force."""
    error: StatusError | None
    """Why the project is parked."""
    failures: tuple[JobFailure, ...]
    """Every failed or cancelled job that the study still needs, also while others run."""
    held: tuple[HeldArm, ...]
    warnings: tuple[str, ...]
    """Warnings about the manuscript, such as a character that no font covers."""
    analysed: bool
    reproduction: PrintedReproduction | None
    artifacts: dict[str, Blob]
    """`pdf` and `bundle`, once they exist."""


def status_of(call: Call, id: str) -> Status:
    service = call.service
    withdraw_if_unsafe(call.installation, call.project(id))
    version = call.installation.record.load(PROJECTS, id)
    p = version.state
    authorise(p, call.actor, "read")

    action, failed = next_action(p), failed_jobs(p)
    parked = p.parked if action.state == "blocked" else None
    error = StatusError(code=parked.code, message=parked.message) if parked else None
    session, now, agents = call.installation.session(id), datetime.now(UTC), AgentCounts()
    if due := action.assignment:
        ours = (agent for agent in session.agents.values() if agent.spec.assignment == due.id)
        agents = AgentCounts.model_validate(Counter(agent.status for agent in ours))
        if wait := session.longest_wait(due.id, now):
            until, why = wait
            agents = agents.but(waiting_until=until)
            again = f"It goes on by itself at {until:%Y-%m-%d %H:%M:%S} UTC."
            action = action.but(reason=f"{action.reason} Waiting: {why.message} {again}")
    if action.state == "running" and call.installation.is_shared:
        waits = (f" Waiting: {wait}" for wait in waits_for_hosts(call.installation, p))
        action = action.but(reason=action.reason + "".join(waits))
    if action.state == "running" or p.running:
        folder = call.installation.attempt_folder
        attempts = (folder(p.id, job, p.jobs[job].attempt) for job in p.running)
        notes = mirrors.wait_reasons(call.installation.home.jobs / p.id, attempts)
        action = action.but(reason=" Waiting: ".join([action.reason, *notes]))
    if action.state == "running" and not has_space(call.installation.home.root, ROOM_FOR_A_COMMIT):
        # The one reason to be parked that the record cannot be told.
        full = disk_full()
        error = StatusError(code=full.code, message=full.message)
        action = action.but(code="free_disk", state="blocked", required_by="human")
        action = action.but(reason=str(full), command="scholar gc")
    elif error and failed and not p.failure and error.code is cause_of(job := failed[0]).code:
        readable = job.result and call.may(p, "read_logs")
        tail = log_tail(call.installation, p.id, job) if readable else None
        error = error.but(job=job.spec.id, log_tail=tail)
    artifacts = {}
    if p.manuscript and p.is_written:
        artifacts["pdf"] = p.manuscript.pdf
        if p.bundle:
            artifacts["bundle"] = p.bundle.file
    workflow = workflow_id("Project", p.id)
    return Status(
        id=p.id,
        name=p.name,
        state=p.state,
        revision=version.revision,
        workflow_id=workflow,
        temporal_url=service.temporal_url(workflow),
        stages=status.stages(p),
        gates=(PendingGate(id=p.pending.id, kind=p.pending.kind),) if p.pending else (),
        next_action=action,
        jobs=status.count(p, status.current_jobs(p)),
        seconds_left=status.seconds_left(p, now, service.settings.jobs.at_once),
        agents=agents,
        spend=Spend(
            job_hours=p.spent_seconds / 3600,
            job_hours_limit=p.job_hours,
            tokens=session.spent.tokens,
            tokens_limit=service.settings.agents.tokens
            if p.limits.tokens is None
            else p.limits.tokens,
            usd=session.spent.cost,
            usd_limit=p.limits.usd,
        ),
        contract=p.contract.version if p.contract else None,
        error=error,
        failures=tuple(JobFailure(job=job.spec.id, **dict(cause_of(job))) for job in failed),
        held=held_arms(p),
        warnings=p.manuscript.warnings if p.manuscript and p.is_written else (),
        analysed=p.analysis is not None,
        reproduction=printed_reproduction(p),
        artifacts=artifacts,
    )
