"""A Harness² run: each node of its tree starts as soon as the results that it reads exist."""

from collections.abc import Iterator

from activities.agents.context import ProcedureContext
from activities.harness.procedure.nodes import result_of, settled_without_agent, task_of
from activities.harness.store import StoredHarnessRun
from activities.harness.views import view_of
from activities.installation.installation import Installation
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem, Value
from domain.harness.runs import SELECTOR, TreeNode, winner
from domain.sessions.agents import USER_FIXABLE_CODES

PAUSING_CODES = (
    *USER_FIXABLE_CODES,
    *(Code.MODEL_CREDENTIALS, Code.MODEL_MISSING, Code.SECRET_MISSING),
    *(Code.MODEL_UNSUITABLE, Code.PROGRAM_MISSING, Code.RUNNER_UNAVAILABLE),
)
"""The errors that pause a whole run, and do not count as a node's failure."""


def improve(context: ProcedureContext) -> Value:
    run, due = StoredHarnessRun(context.installation, context.terms.scope), list[TreeNode]()
    at_work, hold, unanswered = [], None, None
    for node in run.nodes:
        if node.name in run.results or not run.results.keys() >= set(node.needs):
            continue
        agent, problem = run.agent(node), _failure(context, run, node)
        if agent and agent.status == "running":
            at_work.append(agent.spec)
        elif problem and problem.code in PAUSING_CODES:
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
        context.terms.check_time()
    except ScholarError as error:
        hold = hold or Problem.of(error)
    room = 0 if hold else max(0, context.settings.harness.concurrency - len(at_work))
    if starting := [task_of(context, run, node) for node in due[:room]]:
        at_work += context.start(starting)
    if at_work:
        context.first_completed(at_work)
    if len(run.results) < len(run.nodes):
        assert hold is not None, "nothing else leaves a node undone with nobody at work"
        raise hold.error()
    if winner(run.nodes, run.results) is None:
        raise ScholarError(Code.NOTHING_DELIVERED, "no base or final rollout delivered anything.")
    return run.results[SELECTOR]


def describe(installation: Installation, id: str) -> list[str]:
    """The run's winner, then its tree: each node is indented below the edit that it starts from."""
    view = view_of(StoredHarnessRun(installation, id))
    won = view.winner and view.winner.rollout

    def below(edit: str | None, indent: str) -> Iterator[str]:
        for node in (node for node in view.nodes if node.edit == edit):
            yield f"{indent}{node.name}: {node.status}{' (winner)' * (node.name == won)}"
            yield from below(node.name, indent + "  ")

    return [f"Winner: {won}" if won else "No winner yet.", *below(None, "")]


def _failure(context: ProcedureContext, run: StoredHarnessRun, node: TreeNode) -> Problem | None:
    """Why the node's agent failed, unless that was before the run was last resumed."""
    agent = run.agent(node)
    if agent and agent.status == "failed" and agent.generation >= context.terms.generation:
        return agent.problem
    return None


def _may_be_an_outage(run: StoredHarnessRun, problem: Problem) -> bool:
    """Whether a model's error came before any reply in the run, so no rollout is at fault."""
    has_answered = any(agent.models for agent in run.session.agents.values())
    return problem.code.startswith("MODEL_") and not has_answered
