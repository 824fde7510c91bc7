"""Folds one event into a project. Nothing here refuses or decides."""

from dataclasses import replace
from typing import assert_never

from domain import events as e
from domain.contracts import BaselineCheck
from domain.gates import Gate, Setback
from domain.jobs import Job
from domain.project import Project
from domain.states import PHASES
from domain.study import BASELINE
from domain.submissions import Draft


def evolve(p: Project, event: e.ProjectEvent) -> Project:
    match event:
        case e.ProjectCreated():
            return replace(p, name=event.name, created_at=event.at, members={event.pi: "pi"})
        case e.MemberAssigned():
            return replace(p, members={**p.members, event.person: event.role})
        case e.MemberRemoved():
            members = {name: role for name, role in p.members.items() if name != event.person}
            return replace(p, members=members)
        case e.StateChanged(state=state):
            return replace(p, state=state, phase=state if state in PHASES else p.phase)
        case e.ProjectParked():
            return replace(p, parked=event.problem)
        case e.ProjectResumed():
            return replace(p, parked=None)
        case e.RetryRequested():
            p = _without_paper(p) if p.review and p.review.failures else p
            # What was turned down is put to the PI afresh, whatever they approved ahead.
            p = replace(p, setbacks={}, endorsed_by=None) if p.setbacks else p
            return replace(p, failure=None, epoch=p.epoch + 1)
        case e.ProjectEnded():
            return replace(p, ending=event.state, end_reason=event.reason)
        case e.ProjectArchived():
            return replace(p, archived=True)
        case e.ProjectRestored():
            return replace(p, archived=False)
        case e.WorkFailed():
            return replace(p, failure=event.problem)

        case e.StudySubmitted():
            return _with_draft(p, event.draft)
        case e.StudyEndorsed():
            return replace(p, endorsed_by=event.by, endorsement=event.reason)
        case e.AmendmentWithdrawn():
            assert p.agreed is not None and p.agreed.targets.idea is not None
            approved = dict(p.approved)
            approved["scope"], approved["idea"] = p.agreed.targets.scope, p.agreed.targets.idea
            return _with_draft(replace(p, approved=approved), p.agreed)
        case e.CorpusFrozen():
            return replace(p, corpus=event.corpus)
        case e.PreflightPassed():
            return replace(p, preflight=event.checks)

        case e.GateOpened(gate=gate):
            return replace(p, gates={**p.gates, gate.id: gate}, pending=gate)
        case e.GateWithdrawn():
            return _closing(p, p.gates[event.gate].but(status="withdrawn"))
        case e.GateApproved():
            gate = p.gates[event.gate].but(status="approved", basis=event.basis)
            p = _closing(p, _signed(gate, event))
            return _noting_agreement(replace(p, approved={**p.approved, gate.kind: gate.target}))
        case e.GateRejected() | e.GateRevised():
            gate = p.gates[event.gate]
            setback = Setback(
                target=gate.target,
                how="rejected" if isinstance(event, e.GateRejected) else "revised",
                reason=event.reason,
            )
            p = _closing(p, _signed(gate.but(status=setback.how, basis="decision"), event))
            return replace(p, setbacks={**p.setbacks, gate.kind: setback}, endorsed_by=None)

        case e.ContractApproved(contract=contract):
            p = replace(p, contracts=(*p.contracts, contract), baseline=None, reruns=None)
            return _noting_agreement(_without_analysis(p))
        case e.ContractVoided():
            return _voiding(p, event)
        case e.BudgetSet():
            return replace(p, job_hours=event.job_hours)
        case e.PilotRequested():
            return replace(p, pilots=(*p.pilots, event.pilot))

        case e.JobsQueued():
            return _queueing(p, event)
        case e.JobsWithdrawn():
            return _with_jobs(p, *(_withdrawn(p.jobs[id]) for id in event.jobs))
        case e.AttemptStarted():
            job = p.jobs[event.job]
            return _with_jobs(
                p, job.but(status="running", attempt=event.attempt, started_at=event.at)
            )
        case e.AttemptLost():
            job = p.jobs[event.job]
            p = _spending(p, job, event.seconds)
            return _with_jobs(p, job.but(status="queued", lost=job.lost + 1))
        case e.JobCancelRequested():
            return _with_jobs(p, p.jobs[event.job].but(cancelling=True))
        case e.JobEnded():
            return _ending(p, event)
        case e.JobDropped():
            return _with_jobs(p, p.jobs[event.job].but(dropped=event.reason))
        case e.BaselineChecked():
            known = p.accepted_baseline and p.accepted_baseline.misses == event.misses
            checked = p.accepted_baseline if known else BaselineCheck(misses=event.misses)
            return replace(p, baseline=checked)
        case e.BaselineAccepted():
            assert p.baseline is not None
            accepted = p.baseline.but(accepted=event.reason)
            return replace(p, baseline=accepted, accepted_baseline=accepted)

        case e.EvidenceAnalysed():
            return replace(p, analysis=event.analysis)
        case e.ManuscriptBuilt():
            p = _without_paper(p)
            return replace(p, manuscript=event.manuscript, manuscript_prose=event.prose)
        case e.ManuscriptReviewed():
            return replace(p, review=event.review)
        case e.RerunsChosen():
            return replace(p, reruns=event.jobs)
        case e.BundleSealed():
            return replace(p, bundle=event.bundle)
        case _:
            assert_never(event)


def _with_draft(p: Project, draft: Draft) -> Project:
    same_plan = p.draft is not None and p.draft.targets.contract == draft.targets.contract
    contracts = p.contracts
    if p.contract and p.contract.digest == draft.targets.contract and draft.study.site:
        # The same data and environment, found in another place, need no new contract.
        contracts = (*contracts[:-1], p.contract.but(site=draft.study.site))
    # A new version answers what was turned down; going back to the old one asks again.
    standing = (draft.targets.scope, draft.targets.idea, draft.targets.contract)
    setbacks = {
        kind: setback
        for kind, setback in p.setbacks.items()
        if setback.target in standing or kind in ("budget", "release")
    }
    p = replace(
        p,
        setbacks=setbacks,
        name=draft.study.name,
        draft=draft,
        contracts=contracts,
        preflight=p.preflight if same_plan else None,
        endorsed_by=None,
        failure=None,
        epoch=p.epoch + 1,
    )
    return _noting_agreement(p)


def _noting_agreement(p: Project) -> Project:
    return replace(p, agreed=p.draft, endorsed_by=None) if p.is_agreed else p


def _signed(gate: Gate, event: e.GateApproved | e.GateRejected | e.GateRevised) -> Gate:
    return gate.but(decided_by=event.by, decided_at=event.at, reason=event.reason)


def _closing(p: Project, gate: Gate) -> Project:
    return replace(p, gates={**p.gates, gate.id: gate}, pending=None)


def _without_paper(p: Project) -> Project:
    return replace(p, manuscript=None, review=None, bundle=None)


def _without_analysis(p: Project) -> Project:
    return replace(_without_paper(p), analysis=None, failure=None, epoch=p.epoch + 1)


def _voiding(p: Project, event: e.ContractVoided) -> Project:
    voided = p.contracts[event.version - 1]
    if voided is p.contract:
        setback = Setback(target=voided.digest, how="voided", reason=event.reason)
        p = replace(p, setbacks={**p.setbacks, "contract": setback})
    contracts = tuple(c.but(void=event.reason) if c is voided else c for c in p.contracts)
    return _without_analysis(replace(p, contracts=contracts))


def _queueing(p: Project, event: e.JobsQueued) -> Project:
    jobs = dict(p.jobs)
    for spec in event.jobs:
        jobs[spec.id] = Job(spec=spec, attempt=jobs[spec.id].attempt if spec.id in jobs else 0)
    named = {spec.id for spec in event.jobs}
    pilots = [spec.id for spec in event.jobs if spec.pilot]
    others = [spec.id for spec in event.jobs if not spec.pilot]
    others += [id for id in p.queue if id not in named]
    return replace(
        p,
        jobs=jobs,
        queue=tuple(sorted(others, key=lambda id: jobs[id].spec.arm != BASELINE)),
        pilot_queue=(*p.pilot_queue, *pilots),
        troubled=tuple(id for id in p.troubled if id not in named),
    )


def _withdrawn(job: Job) -> Job:
    status = "cancelled" if job.status == "queued" else job.status
    return job.but(withdrawn=True, status=status, cancelling=status == "running")


def _spending(p: Project, job: Job, seconds: float) -> Project:
    return p if job.spec.pilot else replace(p, spent_seconds=p.spent_seconds + seconds)


def _ending(p: Project, event: e.JobEnded) -> Project:
    job = p.jobs[event.job]
    seconds = event.result.seconds if event.result else 0
    p = _spending(p, job, seconds)
    if event.outcome == "succeeded" and not job.spec.pilot:
        p = replace(p, successes=p.successes + 1, success_seconds=p.success_seconds + seconds)
    ended = job.but(
        status=event.outcome, problem=event.problem, result=event.result, cancelling=False
    )
    return _with_jobs(p, ended)


def _with_jobs(p: Project, *changed: Job) -> Project:
    """Replaces jobs and keeps the indexes true. A job that is queued again goes first."""

    def index(ids: tuple[str, ...], belongs: dict[str, bool]) -> tuple[str, ...]:
        if len(belongs) == 1 and ids and not belongs.get(ids[0], True):
            return ids[1:]
        joining = [id for id, inside in belongs.items() if inside and id not in ids]
        if any(id in ids for id, inside in belongs.items() if not inside):
            ids = tuple(id for id in ids if belongs.get(id, True))
        return (*joining, *ids) if joining else ids

    jobs = {job.spec.id: job for job in changed}
    formal = {id: job for id, job in jobs.items() if not job.spec.pilot}
    pilots = {id: job for id, job in jobs.items() if job.spec.pilot}
    return replace(
        p,
        jobs={**p.jobs, **jobs},
        queue=index(p.queue, {id: job.status == "queued" for id, job in formal.items()}),
        pilot_queue=index(p.pilot_queue, {id: j.status == "queued" for id, j in pilots.items()}),
        running=index(p.running, {id: job.status == "running" for id, job in jobs.items()}),
        troubled=index(p.troubled, {id: _is_trouble(job) for id, job in formal.items()}),
    )


def _is_trouble(job: Job) -> bool:
    return job.status in ("failed", "cancelled") and not job.withdrawn and not job.dropped
