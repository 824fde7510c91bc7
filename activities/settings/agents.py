"""The `[agents]` and `[panels]` tables of a profile."""

from pydantic import ByteSize, Field

from domain.core.durations import Seconds
from domain.core.values import Value


class AgentSettings(Value):
    tokens: int = Field(default=3_000_000, gt=0, lt=2**53)
    """The token limit of a project or a review that names none."""
    max_steps: int = Field(default=30, gt=0)
    """The most model requests that an agent makes for one answer."""
    max_working_steps: int = Field(default=80, gt=0)
    """The same for an agent that changes files and runs commands, such as the engineer."""
    max_calls: int = Field(default=16, gt=0)
    """The most tool calls in one reply. Later ones are not run."""
    repairs: int = Field(default=3, ge=0)
    """How often an invalid answer is sent back before the agent fails."""
    attempts: int = Field(default=6, gt=0)
    """How often one request is tried, when a retry can help."""
    first_pause: Seconds = 2
    """The pause before the second attempt, unless the provider names one. It then doubles."""
    longest_wait: Seconds = 2 * 86_400
    """The longest wait for a provider's limit to reset. A later reset parks the project."""
    max_tool_result: ByteSize = Field(default=ByteSize(32 * 1024), gt=0)
    """The size at which a tool's result is clipped."""
    concurrency: int = Field(default=4, gt=0)
    """How many of an assignment's agents work at once, outside a panel."""
    ideas: int = Field(default=3, ge=1, le=10)
    """How many ideas the PI chooses from."""


class PanelSettings(Value):
    enabled: bool = False
    """Whether a PI may allow panels for a project. They multiply what it spends."""
    members: int = Field(default=6, ge=1, le=100)
    """The members of a panel."""
    concurrency: int = Field(default=4, gt=0)
    """How many of them work at once."""
    timeout: Seconds = 300
    """How long a member may work. Waiting for a turn, a budget or a worker does not count."""
    max_output: ByteSize = Field(default=ByteSize(128 * 1024), gt=0)
    """The largest answer of a member."""
