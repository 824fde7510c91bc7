"""What the API signs and sends to a project's workflow."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from domain.core.people import Actor
from domain.core.values import Blob, Value
from domain.process.commands import Instruction
from domain.study.gates import Decision


class StoredCommand(Value):
    """A reference to a command in the blob store. The command itself never enters Temporal."""

    type: Literal["StoredCommand"] = "StoredCommand"
    name: str
    """The command's type. Like `gate` and `decision`, it is only for people to read."""
    gate: str | None = None
    decision: Decision | None = None
    content: Blob


class CommandOrder(Value):
    """A person's or agent's command, with all that its signature covers."""

    project: str
    actor: Actor
    command_id: str
    expires_at: datetime
    expected_revision: int | None = None
    command: Annotated[Instruction | StoredCommand, Field(discriminator="type")]
