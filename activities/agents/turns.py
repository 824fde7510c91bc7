"""One agent at one turn of its conversation, as an activity finds it in the log."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from activities.agents.prompt_specs import PROMPT_SPECS, AnyPromptSpec
from activities.agents.subagents import SUBAGENT, delegate
from activities.agents.terms import AssignmentTerms, is_wanted, terms_of
from activities.agents.tools.harness_parts import harness_tools
from activities.agents.tools.tool import AnyTool, ToolContext
from activities.core.messages import AgentRef
from activities.installation.installation import Installation
from activities.settings.services import ExternalServices
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem
from domain.harness.files import Harness
from domain.sessions import events as e
from domain.sessions.agents import Agent
from domain.sessions.commands import SessionCommand, TakeTurn, TurnOutcome


@dataclass(frozen=True)
class AgentTurn:
    installation: Installation
    services: ExternalServices
    terms: AssignmentTerms
    agent: Agent

    @classmethod
    def find(
        cls, installation: Installation, services: ExternalServices, ref: AgentRef
    ) -> Self | None:
        """The agent's present turn. None unless it is running, on an assignment that may go on."""
        agent = installation.session(ref.scope).agents.get(ref.agent)
        if agent is None or agent.status != "running":
            return None
        terms = terms_of(installation, ref.scope, agent.spec.assignment)
        if terms is None or terms.is_held:
            return None
        return cls(installation, services, terms, agent)

    @property
    def id(self) -> str:
        return self.agent.spec.id

    @property
    def number(self) -> int:
        return len(self.agent.turns)

    @property
    def kind(self) -> AnyPromptSpec:
        return PROMPT_SPECS[self.agent.kind]

    @property
    def tools(self) -> tuple[AnyTool, ...]:
        """The agent's tools. A subagent has its caller's, but cannot delegate in turn."""
        spec, first = self.agent.spec, self.agent
        is_subagent = self.kind is SUBAGENT
        while first.spec.continues or first.kind == SUBAGENT.name:
            first = self.installation.session(self.terms.scope).agents[first.spec.parent]
        kind = PROMPT_SPECS[first.kind]
        if spec.continues:
            return tuple(tool for tool in kind.tools if not tool.writes and tool.needs == "read")
        if spec.harness is None:
            return kind.tools
        harness = self.installation.blobs.read_value(spec.harness, Harness)
        extra = harness_tools(harness, delegates=not is_subagent, runs=bool(spec.workspace))
        return (*kind.tools, *extra)

    @property
    def context(self) -> ToolContext:
        spec, scope = self.agent.spec, self.terms.scope
        return ToolContext(
            self.installation,
            self.services,
            scope,
            spec.snapshot,
            self.agent.files,
            spec.given,
            workspace=spec.workspace,
            step=self.installation.home.steps / scope / self.id / str(self.number),
            is_wanted=self.is_wanted,
            harness=spec.harness,
            delegate=partial(delegate, self.installation, self.terms, self.agent),
        )

    @property
    def max_steps(self) -> int:
        settings = self.installation.settings.agents
        return settings.max_working_steps if self.agent.spec.workspace else settings.max_steps

    def is_wanted(self) -> bool:
        try:
            return is_wanted(self.installation, self.terms)
        except ScholarError as error:
            if error.code is Code.STORE_UNREACHABLE:  # No reason to give up what is being paid for.
                return True
            raise

    def tell(self, command: SessionCommand) -> None:
        installation, scope = self.installation, self.terms.scope
        installation.retry_on_outage(lambda: installation.tell_session(scope, command))

    def record(self, outcome: TurnOutcome) -> None:
        self.tell(TakeTurn(turn=self.number, outcome=outcome))

    def failure(self, code: Code, message: str) -> e.AgentEnded:
        return e.AgentEnded(
            agent=self.id, status="failed", problem=Problem(code=code, message=message)
        )
