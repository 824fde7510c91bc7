"""A subagent of a harness: an agent of its own, which a tool call starts and waits for."""

from activities.agents.prompt_specs import PromptSpec
from activities.agents.prompting import render
from activities.agents.terms import AssignmentTerms
from activities.installation.installation import Installation
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, Problem, Value
from domain.harness.files import Harness
from domain.sessions.agents import USER_FIXABLE_CODES, Agent, Message
from domain.sessions.commands import AgentRequest, StartAgents


class Report(Value):
    report: str
    """What you found or did, for an agent that has seen none of your work."""


SUBAGENT = PromptSpec("subagent", "rollout", Report)


class SubagentStarted(Exception):  # It is no error.
    """Pauses a `delegate` call, which is made again when the subagent has ended."""

    def __init__(self, agent: str) -> None:
        self.agent = agent


class SubagentHeld(Exception):
    """Stops the calling agent, because its subagent met a limit of the whole assignment."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def delegate(
    installation: Installation, terms: AssignmentTerms, caller: Agent, name: str, task: str
) -> tuple[str, Blob | None]:
    blobs, id = installation.blobs, f"{caller.spec.id}-sub-{len(caller.turns)}"
    agent = installation.session(terms.scope).agents.get(id)
    if agent and agent.outputs:
        return blobs.read_value(agent.outputs[0], Report).report, agent.files
    if agent and agent.problem and agent.status == "failed":
        if agent.problem.code not in USER_FIXABLE_CODES:
            raise ScholarError(Code.WRONG_STATE, f"the subagent failed: {agent.problem.message}")
        if agent.generation >= terms.generation:
            raise SubagentHeld(agent.problem)
    assert caller.spec.harness is not None, "only a harness has subagents"
    harness = blobs.read_value(caller.spec.harness, Harness)
    instructions = render("subagent", card=harness.parts("subagents")[name], harness=harness)
    spec = caller.spec.but(
        id=id,
        parent=caller.spec.id,
        label=f"{caller.spec.label}, subagent",
        mode="one-shot",
        instructions=blobs.put(instructions.encode()),
        files=caller.files,
    )
    message = Message(kind=SUBAGENT.name, prompt=blobs.put(task.encode(errors="replace")))
    request = AgentRequest(spec=spec, message=message, number=0)
    installation.tell_session(
        terms.scope, StartAgents(requests=(request,), generation=terms.generation)
    )
    raise SubagentStarted(id)
