"""One agent at one turn of its conversation, as an activity finds it in the log."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from activities.agents.commissions import Commission, commission_of, is_wanted
from activities.agents.kinds import AnyKind
from activities.agents.plays import KINDS
from activities.agents.subagents import SUBAGENT, delegate
from activities.definitions import AgentRef
from activities.installation import Installation
from activities.outside import Outside
from activities.tools.harnessed import harness_tools
from activities.tools.tool import AnyTool, Scene
from domain.errors import Code, ScholarError
from domain.harness.trees import Harness
from domain.sessions import events as e
from domain.sessions.agents import Agent
from domain.sessions.commands import SessionCommand, TakeTurn, TurnOutcome
from domain.values import Problem


@dataclass(frozen=True)
class Seat:
    installation: Installation
    outside: Outside
    commission: Commission
    agent: Agent

    @classmethod
    def find(cls, installation: Installation, outside: Outside, ref: AgentRef) -> Self | None:
        """None unless the log has the agent at work on an assignment that may go on."""
        agent = installation.session(ref.scope).agents.get(ref.agent)
        if agent is None or agent.status != "running":
            return None
        commission = commission_of(installation, ref.scope, agent.spec.assignment)
        if commission is None or commission.is_held:
            return None
        return cls(installation, outside, commission, agent)

    @property
    def id(self) -> str:
        return self.agent.spec.id

    @property
    def turn(self) -> int:
        return len(self.agent.turns)

    @property
    def kind(self) -> AnyKind:
        return KINDS[self.agent.kind]

    @property
    def tools(self) -> tuple[AnyTool, ...]:
        """A subagent has those of the agent that called it, and cannot delegate in turn."""
        spec, first = self.agent.spec, self.agent
        is_subagent = self.kind is SUBAGENT
        while first.spec.continues or first.kind == SUBAGENT.name:
            first = self.installation.session(self.commission.scope).agents[first.spec.parent]
        kind = KINDS[first.kind]
        if spec.continues:
            return tuple(tool for tool in kind.tools if not tool.writes and tool.needs == "read")
        if spec.harness is None:
            return kind.tools
        harness = self.installation.blobs.read_value(spec.harness, Harness)
        extra = harness_tools(harness, delegates=not is_subagent, runs=bool(spec.workspace))
        return (*kind.tools, *extra)

    @property
    def scene(self) -> Scene:
        spec, scope = self.agent.spec, self.commission.scope
        return Scene(
            self.installation,
            self.outside,
            scope,
            spec.snapshot,
            self.agent.files,
            spec.given,
            workspace=spec.workspace,
            step=self.installation.home.steps / scope / self.id / str(self.turn),
            is_wanted=self.is_wanted,
            harness=spec.harness,
            delegate=partial(delegate, self.installation, self.commission, self.agent),
        )

    @property
    def max_steps(self) -> int:
        settings = self.installation.settings.agents
        return settings.max_working_steps if self.agent.spec.workspace else settings.max_steps

    def is_wanted(self) -> bool:
        try:
            return is_wanted(self.installation, self.commission)
        except ScholarError as error:
            if error.code is Code.STORE_UNREACHABLE:  # No reason to give up what is being paid for.
                return True
            raise

    def tell(self, command: SessionCommand) -> None:
        installation, scope = self.installation, self.commission.scope
        installation.patiently(lambda: installation.tell_session(scope, command))

    def record(self, outcome: TurnOutcome) -> None:
        self.tell(TakeTurn(turn=self.turn, outcome=outcome))

    def failure(self, code: Code, message: str) -> e.AgentEnded:
        return e.AgentEnded(
            agent=self.id, status="failed", problem=Problem(code=code, message=message)
        )
