"""The `[workspace]` table of a profile. The limits of `[snapshot]` hold for its files too."""

from pathlib import Path

from pydantic import ByteSize, Field

from domain.core.durations import Seconds
from domain.core.values import Value


class WorkspaceSettings(Value):
    timeout: Seconds = 120
    """How long an agent's shell command may run, unless it asks for more."""
    max_timeout: Seconds = 1800
    """The most that it may ask for."""
    max_output: ByteSize = Field(default=ByteSize(12 * 1024), ge=1024)
    """How much it sees of a command's output or a diff. Keep it under `agents.max_tool_result`."""
    max_listed: int = Field(default=40, gt=0)
    """How many changed or dropped files a tool's result names."""
    python: Path | None = None
    """The Python of a workspace that has no experiment. Default: the one that runs Scholar."""
