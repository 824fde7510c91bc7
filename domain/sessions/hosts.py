"""What an MCP host reports of a linked conversation. No field holds what was said in it."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from domain.core.spending import Usage
from domain.core.values import Value


class HostAct(Value):
    number: int = Field(ge=0, lt=2**53)
    """The MCP host's rising sequence number, by which an act that is sent again is known."""
    kind: Literal["message", "reply", "tool", "command", "end"]
    name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]{1,100}$")] = "unknown"
    """The name of the tool or slash command."""
    failed: bool = False
    usage: Usage | None = None
    """A reply's tokens. The MCP host pays for them, so no budget of the project counts them."""
