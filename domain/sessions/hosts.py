"""What a host tells of a linked conversation. There is no field for what was said in it."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from domain.core.spending import Usage
from domain.core.values import Value


class Act(Value):
    number: int = Field(ge=0, lt=2**53)
    """The host's. It rises, so an act that is sent again is known."""
    kind: Literal["message", "reply", "tool", "command", "end"]
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,100}$")] = "unknown"
    """Of a tool or a slash command."""
    failed: bool = False
    usage: Usage | None = None
    """Of a reply. The host pays for it, so no budget of the project counts it."""
