"""The `[harness]` table of a profile."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import ByteSize, Field

from activities.roles import RESEARCH_ROLES
from domain.core.durations import Seconds
from domain.harness.files import HarnessLimits

if TYPE_CHECKING:
    Role = str
else:
    Role = Literal[RESEARCH_ROLES]


class HarnessSettings(HarnessLimits):
    max_k: int = Field(default=8, gt=0, le=32)
    """The largest `k`."""
    max_n: int = Field(default=64, gt=1, le=128)
    """The most rollouts of an evaluation's `best-of-n`."""
    concurrency: int = Field(default=6, gt=0)
    """How many of a run's nodes work at once."""
    max_task_size: ByteSize = ByteSize(64 * 1024)
    """The longest task. Its input files have the limits of `[snapshot]`."""
    max_shown: ByteSize = ByteSize(96 * 1024)
    """How much of the rollouts a prompt holds. Editors and the selector read the rest by tool."""
    lessons: int = Field(default=5, gt=0)
    """How many of the library's lessons an editor gets."""
    dsh_start_timeout: Seconds = 120
    """How long a DeepSeek Harness runtime may take to start."""
    dsh_silence: Seconds = 900
    """How long one may go with no event and no model request before its rollout fails."""
    dsh_max_request_size: ByteSize = ByteSize(16 * 2**20)
    """The largest model request that one may make."""
    roles: dict[Role, Path] = {}
    """The folder of an exported harness, for each research role that is to have one."""
