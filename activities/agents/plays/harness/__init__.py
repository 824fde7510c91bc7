"""A Harness² run: each node of its tree starts as soon as the results that it reads exist."""

from activities.agents.desk import Desk, Waiting
from activities.agents.plays.harness.kinds import KINDS
from activities.agents.plays.harness.nodes import result_of, settled_without_agent, task_of
from activities.harness.store import Run
from domain.errors import Code, ScholarError
from domain.harness.runs import SELECTOR, Node, winner
from domain.sessions.agents import FOR_THE_USER
from domain.values import Problem, Value

__all__ = ["HOLDS", "KINDS", "improve"]

HOLDS = (
    *FOR_THE_USER,
    *(Code.MODEL_CREDENTIALS, Code.MODEL_MISSING, Code.SECRET_MISSING),
    *(Code.MODEL_UNSUITABLE, Code.PROGRAM_MISSING, Code.RUNNER_UNAVAILABLE),
)
"""These stop the run and use up no node."""


def improve(desk: Desk) -> Value:
    run, due = Run(desk.installation, desk.commission.scope), list[Node]()
    at_work, hold, unanswered = [], None, None
    for node in run.nodes:
        if node.name in run.results or not run.results.keys() >= set(node.needs):
            continue
        agent, problem = run.agent(node), _failure(desk, run, node)
        if agent and agent.status == "running":
            at_work.append(agent.spec)
        elif problem and problem.code in HOLDS:
            hold = hold or problem
        elif problem and _may_be_an_outage(run, problem):
            unanswered = problem
        elif agent and (problem or agent.outputs):
            run.keep(node, result_of(run, node, agent))
        elif result := settled_without_agent(run, node):
            run.keep(node, result)
        else:
            due.append(node)
    hold = hold or unanswered
    try:
        desk.commission.check_time()
    except ScholarError as error:
        hold = hold or Problem.of(error)
    room = 0 if hold else max(0, desk.settings.harness.concurrency - len(at_work))
    if starting := [task_of(desk, run, node) for node in due[:room]]:
        at_work += desk.set_going(starting)
    if at_work:
        raise Waiting(at_work, len(at_work), eager=True)
    if len(run.results) < len(run.nodes):
        assert hold is not None, "nothing else leaves a node undone with nobody at work"
        raise hold.error()
    if winner(run.nodes, run.results) is None:
        raise ScholarError(Code.NOTHING_DELIVERED, "no base or final rollout delivered anything.")
    return run.results[SELECTOR]


def _failure(desk: Desk, run: Run, node: Node) -> Problem | None:
    """One from before the run was resumed does not count, unless it has been kept as a result."""
    agent = run.agent(node)
    if agent and agent.status == "failed" and agent.generation >= desk.commission.generation:
        return agent.problem
    return None


def _may_be_an_outage(run: Run, problem: Problem) -> bool:
    """Until the model has answered anybody, its failure says nothing about a rollout."""
    has_answered = any(agent.models for agent in run.session.agents.values())
    return problem.code.startswith("MODEL_") and not has_answered
