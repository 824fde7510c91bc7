"""The one list of agent roles: which use a profile's model, and which tools MCP hosts get."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class AgentRole:
    name: str
    works_on: Literal["research", "harness"] | None = None
    """Where our own agents take this role, and so need a model. None if only MCP hosts do."""
    tools: tuple[str, ...] = ()
    """The modules of `activities.agents.tools` whose `TOOLS` an agent in an MCP host or DSH gets.
    One from another subject is given by its whole name."""


_EVERYDAY = ("checks", "entry", "activities.harness.tools")

ROLES = (
    AgentRole("director", tools=("direction", "intake", *_EVERYDAY)),
    AgentRole("assistant", tools=_EVERYDAY),
    AgentRole("scholar", "research", ("literature",)),
    AgentRole("curator", "research", ("literature",)),
    AgentRole("panel", "research", ("ideas",)),
    AgentRole("engineer", "research", ("engineering",)),
    AgentRole("architect", "research", ("experiments",)),
    AgentRole("operator", tools=("experiments",)),
    AgentRole("statistician", tools=("claims",)),
    AgentRole("writer", "research", ("manuscript",)),
    AgentRole("reviewer", "research", ("manuscript",)),
    AgentRole("rollout", "harness"),
    AgentRole("editor", "harness"),
    AgentRole("selector", "harness"),
)
RESEARCH_ROLES = tuple(role.name for role in ROLES if role.works_on == "research")
HARNESS_ROLES = tuple(role.name for role in ROLES if role.works_on == "harness")
