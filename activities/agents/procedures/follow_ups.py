"""A person's further question to an agent. Its answer changes nothing that was delivered."""

from activities.agents.context import ProcedureContext
from activities.agents.prompt_specs import PromptSpec
from domain.core.fields import Text
from domain.core.values import Value
from domain.sessions.agents import FOLLOW_UP


class FurtherAnswer(Value):
    answer: Text
    """In plain prose, and in the language of the question."""


REPLY = PromptSpec(FOLLOW_UP, "", FurtherAnswer)
"""The prompt for a follow-up. The agent keeps its role, and its read-only tools."""


def follow_up(context: ProcedureContext) -> FurtherAnswer:
    terms = context.terms
    agent = context.installation.session(terms.scope).agents[f"{terms.assignment}.reply"]
    if agent.problem:
        raise agent.problem.error()
    if not agent.outputs:
        context.first_completed([agent.spec])
    return context.blobs.read_value(agent.outputs[0], FurtherAnswer)
