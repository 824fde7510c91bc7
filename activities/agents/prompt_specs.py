"""A kind of request to an agent: its prompt, its tools, and what an acceptable answer is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from activities.agents.tools.tool import AnyTool, ToolContext
from activities.core.messages import AgentWorkflowType
from domain.core.values import Value

T = TypeVar("T", bound=Value)
ANSWER_TOOL = "submit_answer"


@dataclass(frozen=True)
class PromptSpec(Generic[T]):
    name: str
    """The name of its template, `prompts/NAME.md`. Sessions store it, so it never changes."""
    role: str
    answer: type[T]
    tools: tuple[AnyTool, ...] = ()
    check: Callable[[ToolContext, T], Iterable[str]] | None = None
    """Yields an answer's faults. Each goes back to the model, so it says how to mend it."""
    repairs: int | None = None
    """How often a refused answer may be tried again. Default: the setting `agents.repairs`."""
    workflow: AgentWorkflowType = "Agent"
    """The type that the agent's workflow has in the Temporal UI."""

    def __post_init__(self) -> None:
        assert self.name not in PROMPT_SPECS, "a stored name must lead to one spec"
        PROMPT_SPECS[self.name] = self


AnyPromptSpec = PromptSpec[Any]
PROMPT_SPECS: dict[str, AnyPromptSpec] = {}
"""Every spec that has been defined, by the name that sessions store."""
