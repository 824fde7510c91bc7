"""Commands in any order, refused or not, can neither skip a gate nor strand a project."""

import contextlib
import random

import pytest

from domain.core.errors import Code, ScholarError
from domain.core.people import Actor
from domain.core.spending import Limits
from domain.core.values import Problem, digest, to_json_data
from domain.process import commands as c
from domain.process import events as e
from domain.process.decide import PROJECTS
from domain.process.evolve import evolve
from domain.process.project import Project
from domain.study.engineering import Round
from domain.study.intake import Material
from domain.study.notes import Note
from domain.study.papers import Check, Review
from domain.study.protocols import plan_for
from domain.study.states import PHASES, State
from domain.study.study_file import Idea
from domain.study.submissions import ProjectOpening
from tests.domain.stories import (
    PI,
    Story,
    approved,
    blob,
    critique,
    engineered,
    experiment,
    staffed,
    submission,
    version,
)

MISSING = {"name": "accuracy", "better": "higher", "expected": 9, "tolerance": 0.1}
SMALL = experiment(seeds=2, parallel=2)
KEPT = submission("commented", experiment=SMALL).but(keep_runs="Only a comment.")
STUDIES = [
    submission(experiment=SMALL),
    submission("edited", experiment=SMALL, release={"rerun": "one"}),
    KEPT,
    submission(experiment=SMALL, name="Retitled"),
    submission(experiment=SMALL, brief={"problem": "Another?"}),
    submission(experiment=SMALL, idea={"hypothesis": "Another."}),
    submission(experiment=SMALL, budget={"job_hours": 2.5 / 3600}),
    submission(experiment=experiment(seeds=2, metrics=[MISSING])),
    submission(experiment=experiment(seeds=3)),
    submission(experiment=None),
    submission(experiment=None, idea=None),
    staffed(submission(experiment=SMALL)),
    staffed(submission(experiment=SMALL), sources=(), team=None, limits=Limits(tokens=5)),
    staffed(submission(experiment=None, idea=None)),
    engineered(),
    engineered(idea=None),
]
OPENING = c.OpenProject(
    opening=ProjectOpening(name="A name", sources=("arxiv",), corpus=blob("corpus"))
)
MATERIAL = Material(id="m", name="notes.md", kind="notes", files=blob("notes"), size=5)
OTHERS = [Actor(kind="agent", name="ada"), Actor(kind="person", name="bob")]
PROBLEM = Problem(code=Code.INTERNAL, message="A fault.")


def any_move(story, pick):
    """Mostly what would move the project on, so that late states are reached too."""
    p, action = story.project, story.action
    actor = pick.choice(OTHERS) if pick.random() < 0.15 else PI
    job = pick.choice([*p.running, *p.troubled, *p.queue[:2], *list(p.jobs)[-1:], "none"])
    if pick.random() < 0.7:
        if p.running and pick.random() < 0.6:
            return story.succeed(pick.choice(p.running))
        if startable := story.startable():
            return story.start(pick.choice(startable))
        if action.step:
            return story.finish_step()
        if action.assignment:
            if pick.random() < 0.15:
                return story.run_short()
            if action.assignment.step == "engineer" and pick.random() < 0.6:
                return story.do(engineers_move(p, action.assignment.id, pick))
            is_harsh = action.code == "critique" and pick.random() < 0.5
            return story.deliver(critique("no-go") if is_harsh else None)
        if p.pending:
            return story.decide(actor=actor)
    gate = pick.choice(list(p.gates.values())[-2:] or [None])
    if p.pending and p.contract and not p.is_agreed and pick.random() < 0.3:
        return story.decide("reject", reason="The approved plan will do.")
    attempt = p.jobs[job].attempt if job in p.jobs else 0
    commands = [
        *[
            c.SubmitStudy(study=pick.choice(STUDIES), approve=x, amend=pick.random() < 0.4)
            for x in (0, 1)
        ],
        c.RequestPilot(study=pick.choice(STUDIES), seeds=1),
        *[c.Retry()] * 3,
        c.DropJob(job=job, reason="Why not."),
        c.AcceptBaseline(reason="Why not."),
        c.CancelJob(job=job),
        c.VoidContract(version=pick.randint(1, 2), reason="A bug."),
        pick.choice([c.ArchiveProject(), *[c.RestoreProject()] * 3]),
        c.StopProject() if pick.random() < 0.05 else c.RestoreProject(),
        c.AssignMember(person="bob", role="researcher"),
        c.StartAttempt(job=job, attempt=attempt + 1),
        c.LoseAttempt(job=job, attempt=attempt, seconds=1, most_attempts=2),
        c.EndJob(job=job, attempt=attempt, outcome=pick.choice(["failed", "cancelled"])),
        c.FailStep(step=action.step or "write", epoch=p.epoch, problem=PROBLEM),
        c.ReportFault(problem=PROBLEM),
        c.WithdrawBundle(file=p.bundle.file if p.bundle else blob("no bundle")),
        c.FinishStep(
            step="review",
            epoch=p.epoch,
            product=Review(checks=(Check(name="x", passed=False, detail=""),)),
        ),
    ]
    if pick.random() < (0.7 if p.draft is None else 0.15):
        due = action.assignment.id if action.assignment else "none"
        commands = [
            c.AnswerQuestion(topic="problem", answer=pick.choice(["Why?", "How?"])),
            c.ConfirmBrief(),
            c.ImportMaterial(material=MATERIAL),
            c.AdoptMaterial(material="m"),
            c.AllowPanels(allowed=not p.panels_allowed),
            c.KeepNote(note=Note(kind="evidence", text="A note.")),
            c.ProposeExperiment(proposal=story.experiment()) if p.draft else c.Retry(),
            c.FailAssignment(assignment=due, problem=PROBLEM),
            c.FinishAssignment(assignment="outdated", deliverable=critique()),
        ]
    for decision in ("approve", "revise", "reject") if gate else ():
        commands.append(
            c.DecideGate(gate=gate.id, target=gate.target, decision=decision, reason="So.")
        )
    command = pick.choice(commands)
    return story.do(command, None if isinstance(command, c.Report) else actor)


def engineers_move(p, assignment, pick):
    tried = version(f"try {len(p.rounds)}")
    if pick.random() < 0.5:
        plan = plan_for(p.study.repository, "", tried.code, tried.protocol)
        return c.TryPlan(assignment=assignment, plan=plan)
    number = 1 + sum(r.assignment == assignment for r in p.rounds)
    ended = Round(assignment=assignment, number=number, version=tried, outcome="checks failed")
    return c.EndRound(round=ended)


def chosen_ideas(story):
    for event in story.events:
        if isinstance(event, e.IdeasProposed):
            ideas = event.proposal.ideas
        elif isinstance(event, e.IdeaChosen):
            yield Idea(hypothesis=ideas[event.number - 1].card.hypothesis)


def check_gates(story, events):
    p = story.project
    passed = {(g.kind, g.target) for g in p.gates.values() if g.status == "approved"}
    passed |= {("idea", digest(idea)) for idea in chosen_ideas(story)}
    assert all(g.decided_by == "ada" for g in p.gates.values() if g.decided_by)
    reached = PHASES.index(p.phase)
    if p.state in PHASES:
        for kind, state in [
            ("scope", State.SCOPED),
            ("idea", State.IDEA_APPROVED),
            ("contract", State.CONTRACT_APPROVED),
        ]:
            if reached >= PHASES.index(state):
                assert (kind, getattr(p.draft.targets, kind)) in passed
        if p.state is State.RELEASED:
            assert ("release", p.bundle.file.sha256) in passed
    for event in events:
        if isinstance(event, e.AttemptStarted) and not (spec := p.jobs[event.job].spec).pilot:
            assert ("contract", p.contract.digest) in passed
            checks = p.contract.keeping.checks if p.contract.keeping else ()
            assert spec.id in checks or (spec.original or spec.id) in p.contract.jobs
        if isinstance(event, e.ContractApproved) and p.study.repository:
            assert events[events.index(event) - 1].basis == "decision"
        if isinstance(event, e.IdeaChosen):
            approval = events[events.index(event) - 1]
            assert (approval.basis, approval.by) == ("decision", "ada")
        if isinstance(event, e.EvidenceAnalysed):
            assert all(p.jobs[id].values or p.jobs[id].dropped for id in p.contract.jobs)


def check_next_action(story):
    p, action = story.project, story.action
    assert [g for g in p.gates.values() if g.status == "pending"] == [p.pending] * bool(p.pending)
    assert set(p.running) == {id for id, job in p.jobs.items() if job.status == "running"}
    assert sorted(p.queue + p.pilot_queue) == sorted(
        id for id, job in p.jobs.items() if job.status == "queued"
    )
    assert set(p.running) <= set(action.jobs)
    if action.state == "running":
        assert action.step or action.assignment or p.running or story.startable()
    elif action.state == "done":
        assert p.state in (State.RELEASED, State.STOPPED, State.FAILED, State.ARCHIVED)
    else:
        assert action.reason and action.command


def obey(story):
    """Does only what `next_action` says, which must be enough to reach the end."""
    for turn in range(60):
        for id in story.project.running:
            story.succeed(id)
        code = story.work().action.code
        if code in ("released", "stopped"):
            return
        if code.startswith("decide_"):
            story.decide()
        elif code == "archived":
            story.do(c.RestoreProject())
        elif code == "accept_baseline":
            story.do(c.AcceptBaseline(reason="Known."))
        elif code in ("retry", "reopen_budget", "kept_private"):
            story.do(c.Retry())
        elif not story.project.running:
            tag = f"Version {turn}"
            edits = {"name": tag, "brief": {"problem": tag}, "idea": {"hypothesis": tag}}
            story.submit(submission(tag, experiment=SMALL, **edits))
    raise AssertionError(f"it never ended: {story.action}")


@pytest.mark.parametrize("first_seed", [0, 100])
def test_no_order_of_commands_skips_a_gate_or_strands_a_project(first_seed):
    states = set()
    for seed in range(first_seed, first_seed + 100):
        story, pick = Story(), random.Random(seed)
        story.do(OPENING) if seed % 5 == 0 else story.submit(pick.choice(STUDIES))
        for _ in range(pick.randint(10, 120)):
            before = len(story.events)
            with contextlib.suppress(ScholarError):
                any_move(story, pick)
            check_gates(story, story.events[before:])
            check_next_action(story)
            states.add(story.project.state)
        obey(story)

    assert states >= {State.RELEASED, State.BLOCKED_GATE, State.ARCHIVED, State.STOPPED}


def test_events_fold_to_the_same_project_after_being_stored():
    unseen, seeds = set(PROJECTS.events.__args__) - {e.MemberRemoved}, iter(range(600))
    while unseen:
        seed = next(seeds, None)
        assert seed is not None, f"no story had {unseen}"
        story, pick = Story(), random.Random(seed)
        story.do(OPENING) if seed % 5 == 0 else story.submit(pick.choice(STUDIES))
        if seed == 1:  # Chance seldom gets as far as the checks of kept runs.
            story = approved(STUDIES[0]).work()
            story.do(c.SubmitStudy(study=KEPT, amend=True, approve=True))
            story.work()
        for _ in range(120):
            with contextlib.suppress(ScholarError):
                any_move(story, pick)
        p = Project("study")
        for event in story.events:
            p = evolve(p, type(event).model_validate(to_json_data(event)))
            unseen.discard(type(event))
        assert p == story.project
