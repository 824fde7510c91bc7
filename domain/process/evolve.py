"""Folds one event into a project. Nothing here refuses or decides."""

from dataclasses import replace
from typing import assert_never

from domain.core.values import digest
from domain.process import events as e
from domain.process.evolve_jobs import JobEvent, evolve_jobs
from domain.process.project import Project
from domain.process.rereading import with_rereadings
from domain.study.contracts import BaselineCheck
from domain.study.contributions import Contribution
from domain.study.gates import Gate, GateKind, GateRefusal, PiFeedback
from domain.study.papers import Critique
from domain.study.states import PHASES, AgentStep
from domain.study.study_file import Idea
from domain.study.submissions import Staffing, StudyDraft, draft_of


def evolve(p: Project, event: e.ProjectEvent) -> Project:
    if isinstance(event, JobEvent):
        return evolve_jobs(p, event)
    match event:
        case e.ProjectCreated():
            return replace(
                p,
                name=event.name,
                created_at=event.at,
                created_by=event.pi,
                members={event.pi: "pi"},
            )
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

        case e.InterviewOpened():
            return replace(p, opening=event.opening)
        case e.QuestionAnswered():
            return replace(p, answers={**p.answers, event.topic: event.answer})
        case e.BriefConfirmed():
            return p
        case e.InterviewClosed():
            return replace(p, opening=None)
        case e.MaterialImported(material=material):
            return replace(p, materials={**p.materials, material.id: material})
        case e.MaterialAdopted():
            adopted = p.materials[event.material].but(adopted_by=event.by)
            p = replace(_without_paper(p), materials={**p.materials, adopted.id: adopted})
            return replace(p, failure=None, epoch=p.epoch + 1)
        case e.PanelsAllowed():
            return replace(p, panels_allowed=event.allowed)
        case e.NoteKept():
            return replace(p, notes=(*p.notes, event.note))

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
            # The writer may have cited a work that is gone.
            same = p.corpus is not None and p.corpus.corpus == event.corpus.corpus
            if search := event.corpus.search:
                p = _with_credit(p, "search", search.models)
            # The paper reports the search.
            if search != (p.corpus and p.corpus.search):
                p = _without_paper(p)
            return replace(p, corpus=event.corpus, prose=p.prose if same else None)
        case e.IdeasProposed():
            return replace(
                _with_credit(p, "ideate", event.proposal.models), proposal=event.proposal
            )
        case e.IdeaChosen():
            assert p.proposal is not None
            idea = Idea(hypothesis=p.proposal.ideas[event.number - 1].card.hypothesis)
            p = replace(p, chosen=idea, approved={**p.approved, "idea": digest(idea)})
            return _with_draft(p, draft_of(p.study.but(idea=idea)))
        case e.RoundEnded():
            return replace(p, rounds=(*p.rounds, event.round))
        case e.ExperimentProposed(proposal=proposal):
            p = _with_credit(replace(p, engineered=proposal), "engineer", proposal.models)
            return _with_draft(p, event.draft)
        case e.PreflightPassed():
            if p.draft and event.unread != p.study.unread:
                p = replace(p, draft=p.draft.but(study=p.study.but(unread=event.unread)))
            return replace(p, preflight=event.checks)

        case e.GateOpened(gate=gate):
            return replace(p, gates={**p.gates, gate.id: gate}, pending=gate)
        case e.GateWithdrawn():
            return _close_gate(p, p.gates[event.gate].but(status="withdrawn"))
        case e.GateApproved():
            gate = p.gates[event.gate].but(status="approved", basis=event.basis)
            p = _close_gate(p, _decided(gate, event))
            return _with_agreed_draft(replace(p, approved={**p.approved, gate.kind: gate.target}))
        case e.GateRejected() | e.GateRevised():
            gate = p.gates[event.gate]
            setback = GateRefusal(
                target=gate.target,
                how="rejected" if isinstance(event, e.GateRejected) else "revised",
                reason=event.reason,
            )
            p = _close_gate(p, _decided(gate.but(status=setback.how, basis="decision"), event))
            return _with_setback(replace(p, endorsed_by=None), gate.kind, setback)

        case e.ContractApproved(contract=contract):
            p = replace(p, contracts=(*p.contracts, contract), baseline=None, reruns=None)
            return _with_agreed_draft(_without_analysis(with_rereadings(p, contract)))
        case e.KeptRunsChecked():
            return _with_checked_runs(p, event.passed)
        case e.ContractVoided():
            return _with_voided_contract(p, event)
        case e.BudgetSet():
            return replace(p, job_hours=event.job_hours)
        case e.ModelBudgetExhausted():
            return replace(p, shortfall=(event.assignment, event.shortfall))
        case e.ModelBudgetSet():
            return replace(p, limits=event.limits, shortfall=None)
        case e.PilotRequested():
            return replace(p, pilots=(*p.pilots, event.pilot))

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
        case e.ProseDrafted():
            p = _with_credit(p, "draft", event.prose.models, *event.prose.sections)
            p = replace(_without_paper(p), revisions=p.revisions + isinstance(p.feedback, Critique))
            return replace(
                p, prose=event.prose, feedback=None, drafts=p.drafts + 1, epoch=p.epoch + 1
            )
        case e.ManuscriptCritiqued(critique=critique):
            p, staff = _with_credit(p, "critique", critique.models), p.study.staff
            revises = critique.asks_for_changes and staff.sections and p.revisions < staff.revisions
            return replace(p, critique=critique, feedback=critique if revises else None)
        case e.ManuscriptBuilt():
            # A paper that is built again only to report its reruns keeps its team's review.
            is_same_prose = p.manuscript is None and p.manuscript_prose == event.prose
            p = replace(_without_paper(p), critique=p.critique if is_same_prose else None)
            return replace(p, manuscript=event.manuscript, manuscript_prose=event.prose)
        case e.ManuscriptReviewed():
            return replace(p, review=event.review)
        case e.RerunsChosen():
            return replace(p, reruns=event.jobs)
        case e.RerunsDeviated():
            p = replace(p, manuscript=None, review=None, epoch=p.epoch + 1)
            return replace(p, rerun_deviations=event.deviations)
        case e.BundleSealed():
            return replace(p, bundle=event.bundle)
        case e.BundleWithdrawn():
            return replace(p, bundle=None, epoch=p.epoch + 1)
        case _:
            assert_never(event)


def _with_draft(p: Project, draft: StudyDraft) -> Project:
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
        _without_outdated_agent_work(p, draft),
        setbacks=setbacks,
        name=draft.study.name,
        draft=draft,
        contracts=contracts,
        preflight=p.preflight if same_plan else None,
        endorsed_by=None,
        failure=None,
        epoch=p.epoch + 1,
    )
    return _with_agreed_draft(p)


def _without_outdated_agent_work(p: Project, draft: StudyDraft) -> Project:
    """Drops the agents' work, and the feedback on it, that a new version of the study outdates."""
    old, new = p.study.staff if p.draft else Staffing(), draft.study.staff
    if old.limits != new.limits:
        # Limits raised at a gate stand until the study itself names others.
        p = replace(p, limits=new.limits, shortfall=None)
    if p.draft and p.draft.targets.scope != draft.targets.scope:
        p = replace(p, chosen=None, remarks=(), prose=None, feedback=None)
    if p.draft and p.draft.targets.idea != draft.targets.idea:
        p = replace(p, objections=())
    if old.sections != new.sections:
        p = replace(_without_paper(p), feedback=p.feedback if new.sections else None)
    if bool(old.team) != bool(new.team):
        # The paper says whether a team reviews it.
        p = _without_paper(p)
    return replace(p, critique=None, bundle=None) if old.team != new.team else p


def _with_setback(p: Project, kind: GateKind, setback: GateRefusal) -> Project:
    """Records a refusal at a gate. Agents act on the reason now; a file waits for its author."""
    if kind == "idea" and p.study.idea is None and p.proposal and setback.how != "voided":
        hypotheses = tuple(idea.card.hypothesis for idea in p.proposal.ideas)
        remark = PiFeedback(how=setback.how, reason=setback.reason, hypotheses=hypotheses)
        return replace(p, remarks=(*p.remarks, remark))
    # Rejecting an amendment goes back to the approved contract instead.
    is_for_agents = setback.how == "revised" or not (p.contract and p.agreed)
    if kind == "contract" and p.study.repository and is_for_agents and setback.how != "voided":
        objection = PiFeedback(how=setback.how, reason=setback.reason)
        p = replace(p, objections=(*p.objections, objection))
        return _with_draft(p, draft_of(p.study.but(plan=None, site=None)))
    if kind == "release" and setback.how == "revised" and p.study.staff.sections:
        return replace(p, feedback=setback.reason)
    return replace(p, setbacks={**p.setbacks, kind: setback})


def _with_credit(p: Project, step: AgentStep, models: tuple[str, ...], *sections: str) -> Project:
    made = Contribution(step=step, models=models, sections=sections)
    return replace(p, contributions=(*p.contributions, made))


def _with_agreed_draft(p: Project) -> Project:
    return replace(p, agreed=p.draft, endorsed_by=None) if p.is_agreed else p


def _decided(gate: Gate, event: e.GateApproved | e.GateRejected | e.GateRevised) -> Gate:
    return gate.but(decided_by=event.by, decided_at=event.at, reason=event.reason)


def _close_gate(p: Project, gate: Gate) -> Project:
    return replace(p, gates={**p.gates, gate.id: gate}, pending=None)


def _without_paper(p: Project) -> Project:
    return replace(p, manuscript=None, review=None, critique=None, bundle=None)


def _without_analysis(p: Project) -> Project:
    p = replace(_without_paper(p), prose=None, feedback=None, revisions=0)
    return replace(p, analysis=None, failure=None, epoch=p.epoch + 1)


def _with_checked_runs(p: Project, passed: bool) -> Project:
    contract = p.contracts[-1]
    kept = contract.keeping
    assert kept is not None
    contract = contract.but(keeping=kept.but(passed=passed))
    if passed:
        contract = contract.but(
            cells=kept.cells, comparisons=kept.comparisons, foreseen=kept.foreseen
        )
    p = replace(p, contracts=(*p.contracts[:-1], contract), baseline=None)
    return with_rereadings(p, contract)


def _with_voided_contract(p: Project, event: e.ContractVoided) -> Project:
    voided = p.contracts[event.version - 1]
    if voided is p.contract:
        setback = GateRefusal(target=voided.digest, how="voided", reason=event.reason)
        p = replace(p, setbacks={**p.setbacks, "contract": setback})
    contracts = tuple(c.but(void=event.reason) if c is voided else c for c in p.contracts)
    voided_after = {**p.voided_after, event.version: len(contracts)}
    return _without_analysis(replace(p, contracts=contracts, voided_after=voided_after))
