"""Defines a tool, what it can reach, and how a call to it is checked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import getdoc
from pathlib import Path
from typing import Any, Generic, TypeVar, get_type_hints

from activities.chat.conversations import Conversation
from activities.installation.installation import Installation
from activities.settings.services import ExternalServices
from domain.core.errors import Code, ScholarError
from domain.core.people import SYSTEM, Actor, Permission
from domain.core.validation import validate
from domain.core.values import Blob, Value
from domain.installation.registry import CheckRoot
from domain.literature.works import Corpus, CorpusSnapshot
from domain.process.commands import Instruction
from domain.process.project import Project
from domain.process.rules.guards import authorise


class Arguments(Value):
    project_id: str | None = None
    """Leave it out. You are bound to one project, and any other is refused."""


A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Value)


@dataclass(frozen=True)
class ToolContext:
    """All that one agent's tools and checks can reach."""

    installation: Installation
    services: ExternalServices
    scope: str
    """The id of its project or standalone task. Empty in a conversation that has no project."""
    snapshot_blob: Blob | None = None
    files: Blob | None = None
    """The `Tree` of files that the agent was given."""
    given: Blob | None = None
    send: Callable[[Instruction], None] | None = None
    """Sends the project a command in an MCP host's name. None for our own agents."""
    workspace: Blob | None = None
    """The `Workspace` whose present state is `files`, if the agent may change them."""
    keep: Callable[[Blob], None] | None = None
    """Receives the `Tree` that a tool made of `files`, to commit it with the tool's result."""
    step: Path | None = None
    """A folder for this one call, which is the same when the call is made again after a crash."""
    is_wanted: Callable[[], bool] = lambda: True
    harness: Blob | None = None
    delegate: Callable[[str, str], tuple[str, Blob | None]] | None = None
    """Has a subagent, by name, do a task. Gives its report and its files."""
    actor: Actor = SYSTEM
    """Who calls. An MCP host's agent can do no more than the person whose token it holds."""
    root: CheckRoot | None = None
    offered: "tuple[AnyTool, ...]" = ()
    """The tools that an MCP host's agent has."""
    key: str | None = None
    """The call's idempotency key, which is the same when an MCP host sends it again."""
    chat: Conversation | None = None

    @property
    def project(self) -> Project:
        return self.installation.project(self.scope)

    def read_given(self, type: type[R]) -> R:
        """The value that the agent's task attached for checking its answer."""
        assert self.given is not None, "the task gives one"
        return self.installation.blobs.read_value(self.given, type)

    def require(self, permission: Permission) -> None:
        if self.actor != SYSTEM:
            authorise(self.project, self.actor, permission)

    def order(self, instruction: Instruction) -> None:
        if self.send is None:
            raise ScholarError(Code.FORBIDDEN, "you may only read.")
        self.send(instruction)

    @cached_property
    def snapshot(self) -> CorpusSnapshot:
        """The literature snapshot that the agent was given, else the project's frozen corpus."""
        blobs, frozen = self.installation.blobs, self.project.corpus
        if blob := self.snapshot_blob or (frozen and frozen.search and frozen.search.snapshot):
            return blobs.read_value(blob, CorpusSnapshot)
        return CorpusSnapshot(
            corpus=blobs.read_value(frozen.corpus, Corpus) if frozen else Corpus()
        )


@dataclass(frozen=True)
class Tool(Generic[A, R]):
    """A function that agents can call. Its name, docstring and annotations describe it to them."""

    run: Callable[[ToolContext, A], R]
    writes: bool = False
    needs: Permission = "read"
    needs_project: bool = True
    """False if a conversation that has no project yet can call it."""

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def description(self) -> str:
        return " ".join((getdoc(self.run) or "").split())

    @cached_property
    def arguments(self) -> type[A]:
        hint: type[A] = get_type_hints(self.run)["arguments"]
        return hint

    @cached_property
    def result(self) -> type[R]:
        hint: type[R] = get_type_hints(self.run)["return"]
        return hint

    def call(self, context: ToolContext, given: object) -> R:
        """Checks the arguments and the permission, then runs. A refusal is a `ScholarError`."""
        arguments = validate(self.arguments, given, self.name, Code.INVALID_REQUEST)
        if context.scope and arguments.project_id not in (None, "", context.scope):
            raise ScholarError(Code.FORBIDDEN, f"you are bound to {context.scope}, and no other.")
        if context.scope:
            context.require(self.needs)
        elif self.needs_project:
            raise ScholarError(
                Code.WRONG_STATE,
                "this conversation has no project. `dsh_scholar` starts a new one. The person "
                "links one that exists with `scholar mcp --project`, or in DSH's tab.",
            )
        return self.run(context, arguments)


AnyTool = Tool[Any, Any]
