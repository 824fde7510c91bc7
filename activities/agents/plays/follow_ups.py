"""A person's further question to an agent. Its answer changes nothing that was delivered."""

from activities.agents.desk import Desk, Waiting
from activities.agents.kinds import AnyKind, Kind
from domain.fields import Text
from domain.sessions.agents import FOLLOW_UP
from domain.values import Value


class FurtherAnswer(Value):
    answer: Text
    """In plain prose, and in the language of the question."""


REPLY = Kind(FOLLOW_UP, "", FurtherAnswer)
"""The agent keeps its role, and those of its tools that only read."""
KINDS: tuple[AnyKind, ...] = (REPLY,)


def follow_up(desk: Desk) -> FurtherAnswer:
    commission = desk.commission
    agent = desk.installation.session(commission.scope).agents[f"{commission.assignment}.reply"]
    if agent.problem:
        raise agent.problem.error()
    if not agent.outputs:
        raise Waiting([agent.spec], 1)
    return desk.blobs.read_value(agent.outputs[0], FurtherAnswer)
