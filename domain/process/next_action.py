"""`next_action`: the one answer to "what happens now?", for the workflow and for people."""

from typing import Literal

from domain.core.errors import Code
from domain.core.values import Problem, Value
from domain.process.assignments import Assignment
from domain.process.dispatch import active_jobs
from domain.process.failures import baselines_are_busy
from domain.process.phases import due_assignment, due_step, standing_setback, unit_problem
from domain.process.pilots import is_waiting_for_pilot
from domain.process.project import Project
from domain.process.reuse import waits_for_runs
from domain.study.gates import Gate, GateKind, GateRefusal
from domain.study.intake import QUESTIONS, next_topic
from domain.study.states import AgentStep, State, Step

_STEPS: dict[Step, str] = {
    "survey": "Freezing the corpus.",
    "preflight": "Checking that the program, the runner and the typesetter work.",
    "analyse": "Checking each run against the contract, and computing the statistics.",
    "write": "Building the manuscript.",
    "review": "Reviewing the manuscript.",
    "bundle": "Sealing the bundle, and verifying it from a fresh folder.",
}
_ASSIGNMENTS: dict[AgentStep, str] = {
    "search": "Surveying the literature.",
    "ideate": "Agents are proposing ideas, and searching for work that already has them.",
    "engineer": "The engineer is building the experiment, in a private copy of the code.",
    "draft": "The writer is drafting the paper's prose.",
    "critique": "The expert team is reviewing the manuscript.",
}
_QUESTIONS: dict[GateKind, str] = {
    "scope": "The PI has to decide on the scope.",
    "idea": "The PI has to decide on the hypothesis.",
    "contract": "The PI has to decide on the contract. No job of it runs before that.",
    "budget": "The next job would pass the job-hours limit. The PI has to decide on a new one.",
    "release": "The paper and its bundle are ready. The PI has to decide on their release.",
}


class NextAction(Value):
    code: str
    state: Literal["running", "waiting", "blocked", "done"]
    """`waiting` is for a person's decision or text; `blocked` follows a failure."""
    required_by: Literal["system", "human", "nobody"]
    reason: str
    command: str | None = None
    """What a person types to move the project on."""
    step: Step | None = None
    assignment: Assignment | None = None
    jobs: tuple[str, ...] = ()
    """The jobs that should have a workflow. Running ones go on whatever else is awaited."""

    @property
    def needs_workflow(self) -> bool:
        return self.state != "done" or bool(self.jobs)


def next_action(p: Project) -> NextAction:
    return _main_action(p).but(jobs=active_jobs(p))


def _main_action(p: Project) -> NextAction:
    if p.archived:
        return _done("archived", "The project is archived.", f"scholar archive {p.id} --undo")
    if p.ending:
        return _done(p.ending.lower(), p.end_reason)
    if p.parked:
        return _blocked(p, p.parked)
    if p.pending:
        return _awaiting_gate(p, p.pending)
    if assignment := due_assignment(p):
        return _running(assignment.step, _ASSIGNMENTS[assignment.step]).but(assignment=assignment)
    if is_waiting_for_pilot(p):
        return _running("run_pilots", "Running pilots of the engineer's code.")
    if step := due_step(p):
        return _running(step, _STEPS[step]).but(step=step)
    if setback := standing_setback(p):
        return _after_setback(p, *setback)
    match p.state:
        case State.RELEASED:
            return _done("released", "The study is released.")
        case State.DRAFT if p.opening:
            topic, command = next_topic(p.answers), f"scholar interview {p.id}"
            if topic is None:
                return _waiting("confirm_brief", "The PI has to confirm the brief.", command)
            return _waiting("answer_interview", f"The interview asks: {QUESTIONS[topic]}", command)
        case State.DRAFT:
            return _waiting("submit_study", "No study has been submitted.", "scholar run")
        case State.IDEA_APPROVED if waits_for_runs(p):
            return _running("run_jobs", "Letting jobs end that may count under the amendment.")
        case State.BASELINE_REPRO | State.EXPERIMENTING if p.contract and p.contract.awaits_checks:
            return _running("run_reruns", "Running jobs again, to see that they repeat.")
        case State.IDEA_APPROVED if p.opening:
            reason = (
                "The idea needs an experiment. In the folder with its code, write a study.toml; "
                "with `--engineer`, agents build the experiment."
            )
            return _waiting("write_experiment", reason, f"scholar init --project {p.id}")
        case State.IDEA_APPROVED:
            return _waiting("write_experiment", _no_experiment(p), "scholar run")
        case State.BASELINE_REPRO if baselines_are_busy(p):
            return _running("run_baseline", "Running the baseline's jobs.")
        case State.REVIEWING:
            return _running("run_reruns", "Running jobs again, to see that they repeat.")
    return _running("run_jobs", "Running the experiment's jobs.")


def _no_experiment(p: Project) -> str:
    if p.study.repository is None:
        return "Add `[experiment]` to study.toml, or `[engineer]` to have agents build one."
    said = f' Of the last, the PI said: "{p.objections[-1].reason}"' if p.objections else ""
    return (
        "Add `[experiment]` to study.toml, set up a model for the engineer, or have a host's agent "
        f"propose one with `experiment_register`.{said}"
    )


def _awaiting_gate(p: Project, gate: Gate) -> NextAction:
    question, command = _QUESTIONS[gate.kind], f"scholar gate approve {gate.id}"
    if gate.limits:
        question = "The next model request could pass the limit. The PI has to decide on a new one."
    elif gate.kind == "idea" and p.study.idea is None:
        question, command = "The PI has to choose among the proposed ideas.", f"{command} --idea 1"
    return _waiting(f"decide_{gate.kind}", question, command)


def _blocked(p: Project, problem: Problem) -> NextAction:
    code, command, advice = "retry", f"scholar retry {p.id}", ""
    if problem.code is Code.MODEL_MISSING and p.state is State.IDEATING:
        # No fault: a study needs no model if its PI writes the idea.
        where = f"`scholar init --project {p.id}` writes one" if p.opening else "then `scholar run`"
        reason = f"Add `[idea]` to study.toml ({where}), or have agents propose ideas: "
        return _waiting("write_idea", reason + problem.message, command)
    if problem.code is Code.BASELINE_MISMATCH:
        code, command = "accept_baseline", f"{command} --accept-baseline --reason '...'"
        advice = " Mend the study and `scholar run --amend`, or accept the difference."
    elif problem == unit_problem(p):
        code, command = "amend", "scholar run --amend"
    elif problem.code in (Code.JOB_FAILED, Code.METRIC_MISSING, Code.METRIC_INVALID):
        advice = " If the code is at fault, mend it and `scholar run --amend`."
    if "\n" in problem.message:
        advice = advice.replace(" ", "\n", 1)
    return NextAction(
        code=code,
        state="blocked",
        required_by="human",
        reason=f"error[{problem.code}]: {problem.message}{advice}",
        command=command,
    )


def _after_setback(p: Project, kind: GateKind, setback: GateRefusal) -> NextAction:
    how = "sent back" if setback.how == "revised" else setback.how
    said = f'The {kind} was {how}: "{setback.reason}"'
    reopen = f"scholar retry {p.id}"
    if kind == "budget":
        return _waiting("reopen_budget", f"{said} Reopen its gate, or `scholar stop`.", reopen)
    if kind == "release" and setback.how == "rejected":
        return _waiting("kept_private", f"{said} The bundle stays private.", reopen)
    if kind == "scope" and p.opening:
        reason = f"{said} Edit the answers and confirm them, or ask again with `scholar retry`."
        return _waiting("revise_scope", reason, f"scholar interview {p.id}")
    what = "the manuscript" if kind == "release" else "the study"
    reason = f"{said} Edit {what} and run it, or ask again as it is with `scholar retry`."
    return _waiting(f"revise_{kind}", reason, "scholar run")


def _running(code: str, reason: str) -> NextAction:
    return NextAction(code=code, state="running", required_by="system", reason=reason)


def _waiting(code: str, reason: str, command: str) -> NextAction:
    return NextAction(
        code=code, state="waiting", required_by="human", reason=reason, command=command
    )


def _done(code: str, reason: str, command: str | None = None) -> NextAction:
    return NextAction(code=code, state="done", required_by="nobody", reason=reason, command=command)
