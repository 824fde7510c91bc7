"""The `[jobs]` table of a profile."""

import os

from pydantic import ByteSize, Field

from domain.values import Value


class JobSettings(Value):
    at_once: int = Field(default_factory=lambda: os.cpu_count() or 1, gt=0)
    """The most jobs on this machine, across all projects. Default: its number of CPUs."""
    attempts: int = Field(default=3, gt=0)
    """How often a job is started when its attempts are lost with the machine."""
    min_free_space: ByteSize = ByteSize(32 * 2**20)
    """No job starts, and no study is taken in, with less free space than this in the home."""
