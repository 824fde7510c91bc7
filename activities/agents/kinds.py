"""A kind of request to an agent: its prompt, its tools, and what an acceptable answer is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from activities.tools.tool import AnyTool, Scene
from domain.values import Value

T = TypeVar("T", bound=Value)
ANSWER_TOOL = "submit_answer"


@dataclass(frozen=True)
class Kind(Generic[T]):
    name: str
    """Its template is `prompts/NAME.md`. Sessions store the name, so it never changes."""
    role: str
    answer: type[T]
    tools: tuple[AnyTool, ...] = ()
    check: Callable[[Scene, T], Iterable[str]] | None = None
    """Each fault goes back to the model, so it says how to mend it."""
    repairs: int | None = None
    """Default: the setting `agents.repairs`."""


AnyKind = Kind[Any]
