import pytest

from domain.core.errors import Code
from domain.core.people import Actor
from domain.core.values import Problem
from domain.process import commands as c
from domain.process import events as e
from domain.process.status import stages
from domain.study.states import PHASES, State
from domain.study.submissions import fixture_hash
from tests.domain.stories import Story, approved, experiment, refused, submission


def at_gate(kind, study=None):
    story = Story()
    story.submit(study)
    while story.work().project.pending.kind != kind:
        story.decide()
    return story


def test_a_study_passes_every_state_in_order_and_stops_at_four_gates():
    story, asked = Story(), []
    story.submit()
    while gate := story.work().project.pending:
        asked.append((gate.kind, story.project.state))
        story.decide()

    assert asked == [
        ("scope", State.DRAFT),
        ("idea", State.IDEATING),
        ("contract", State.CONTRACT_PENDING),
        ("release", State.RELEASE_READY),
    ]
    assert [x.state for x in story.events if isinstance(x, e.StateChanged)] == list(PHASES[1:])
    assert {stage.state for stage in stages(story.project)} == {"done"}


def test_approving_ahead_covers_the_files_three_gates_and_not_the_release():
    story = approved().work()

    gates = story.project.gates.values()
    assert [(g.kind, g.status, g.decided_by, g.basis) for g in gates] == [
        ("scope", "approved", "ada", "run --approve"),
        ("idea", "approved", "ada", "run --approve"),
        ("contract", "approved", "ada", "run --approve"),
        ("release", "pending", None, None),
    ]
    assert story.submit(approve=True) == []


def test_an_approval_given_ahead_does_not_cover_a_later_edit():
    story = Story()
    story.submit(approve=True)
    story.submit(submission(code="edited"))

    assert story.work().project.pending.kind == "idea"


def test_an_approval_given_ahead_lapses_when_its_giver_is_no_longer_pi():
    story = Story()
    story.submit(approve=True)
    story.do(c.AssignMember(person="grace", role="pi"))
    story.do(c.AssignMember(person="ada", role="viewer"))

    assert story.work().project.pending.kind == "idea"


def test_an_approval_given_ahead_outlasts_a_retry():
    story = Story()
    story.submit(approve=True)
    story.finish_step()
    problem = Problem(code=Code.RUNNER_UNAVAILABLE, message="No sandbox.")
    story.do(c.FailStep(step="preflight", epoch=story.project.epoch, problem=problem))
    story.do(c.Retry())

    assert story.work().project.pending.kind == "release"


def test_a_gate_is_decided_once():
    story = at_gate("scope")
    gate = story.project.pending
    story.decide()

    again = c.DecideGate(gate=gate.id, target=gate.target, decision="reject", reason="No.")
    assert "already approved by ada" in refused(Code.GATE_DECIDED, story.do, again)


def test_an_edit_outdates_the_open_gate_and_opens_the_next_version():
    story = at_gate("contract")
    old = story.project.pending
    story.submit(submission(code="edited"))
    new = story.work().project.pending

    late = c.DecideGate(gate=old.id, target=old.target, decision="approve")
    assert new.id in refused(Code.GATE_OUTDATED, story.do, late)
    assert (new.kind, new.version) == ("contract", 2)
    refused(Code.GATE_OUTDATED, story.do, late.but(gate=new.id))


def test_editing_the_brief_asks_again_about_the_scope_alone():
    story = at_gate("contract")
    story.submit(submission(brief={"problem": "Another question?"}))

    assert story.project.pending.kind == "scope"
    story.decide()
    assert story.work().project.pending.kind == "contract"


@pytest.mark.parametrize("decision", ["revise", "reject"])
def test_turning_down_takes_a_reason(decision):
    refused(Code.REASON_REQUIRED, at_gate("scope").decide, decision, reason="  ")


@pytest.mark.parametrize(
    ("kind", "decision", "state", "code"),
    [
        ("scope", "revise", State.DRAFT, "revise_scope"),
        ("scope", "reject", State.STOPPED, "stopped"),
        ("idea", "revise", State.IDEATING, "revise_idea"),
        ("idea", "reject", State.SURVEYING, "revise_idea"),
        ("contract", "revise", State.CONTRACT_PENDING, "revise_contract"),
        ("contract", "reject", State.IDEA_APPROVED, "revise_contract"),
        ("release", "revise", State.RELEASE_READY, "revise_release"),
        ("release", "reject", State.RELEASE_READY, "kept_private"),
    ],
)
def test_where_a_turned_down_project_waits(kind, decision, state, code):
    story = at_gate(kind)
    story.decide(decision, reason="Too broad.")
    story.work()

    assert (story.project.state, story.action.code) == (state, code)
    assert "Too broad." in story.action.reason
    assert story.project.pending is None


@pytest.mark.parametrize("decision", ["revise", "reject"])
@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("idea", {"idea": {"hypothesis": "Sharper."}}),
        ("contract", {"experiment": experiment(seeds=5)}),
        ("release", {"name": "A better title"}),
    ],
)
def test_only_a_new_version_opens_a_new_gate(kind, edit, decision):
    story = at_gate(kind)
    story.decide(decision, reason="Not yet.")

    story.submit(approve=True)
    assert story.work().project.pending is None
    story.submit(submission(**edit))
    assert (story.work().project.pending.kind, story.project.pending.version) == (kind, 2)


def test_only_a_pi_can_ask_again_about_the_same_version():
    story = at_gate("contract")
    story.do(c.AssignMember(person="olga", role="operator"))
    story.decide("reject", reason="Too dear.")

    refused(Code.FORBIDDEN, story.do, c.Retry(), Actor(kind="person", name="olga"))
    story.do(c.Retry())
    assert story.project.pending.kind == "contract"


@pytest.mark.parametrize("role", ["researcher", "operator", "auditor", "viewer"])
def test_no_other_role_decides(role):
    story = at_gate("scope")
    story.do(c.AssignMember(person="bob", role=role))
    bob = Actor(kind="person", name="bob")

    refused(Code.FORBIDDEN, story.decide, actor=bob)
    refused(Code.FORBIDDEN, story.do, c.SubmitStudy(study=submission(), approve=True), bob)


def test_neither_an_agent_nor_a_stranger_decides():
    story = at_gate("scope")

    refused(Code.FORBIDDEN, story.decide, actor=Actor(kind="agent", name="ada"))
    refused(Code.NOT_FOUND, story.decide, actor=Actor(kind="person", name="eve"))


def test_the_last_pi_stays():
    story = at_gate("scope")

    refused(Code.WRONG_STATE, story.do, c.RemoveMember(person="ada"))
    refused(Code.WRONG_STATE, story.do, c.AssignMember(person="ada", role="viewer"))


def test_full_auto_needs_the_registered_fixture_and_still_stops_at_release():
    study, story = submission(mode="full-auto"), Story()
    refused(Code.FIXTURE_REQUIRED, story.submit, study)
    other = fixture_hash(submission(code="other"))
    refused(Code.FIXTURE_REQUIRED, story.submit, study, fixture=other)

    story.submit(study, fixture=fixture_hash(study))

    bases = [gate.basis for gate in story.work().project.gates.values()]
    assert bases == [*["full-auto policy"] * 3, None]
    assert story.project.pending.kind == "release"


def test_a_study_with_no_idea_or_experiment_says_what_to_write():
    story = Story()
    story.submit(submission(idea=None, experiment=None), approve=True)
    due = story.work(until="ideate").action.assignment
    no_model = Problem(code=Code.MODEL_MISSING, message="add a model.")
    story.do(c.FailAssignment(assignment=due.id, problem=no_model))
    assert story.action.code == "write_idea"

    story.submit(submission(experiment=None), approve=True)
    assert story.work().action.code == "write_experiment"


def test_archiving_is_reversible():
    story = at_gate("contract")
    story.do(c.ArchiveProject())
    assert (story.project.state, story.project.pending) == (State.ARCHIVED, None)
    refused(Code.WRONG_STATE, story.submit)

    story.do(c.RestoreProject())
    assert (story.project.state, story.project.pending.kind) == (State.CONTRACT_PENDING, "contract")
