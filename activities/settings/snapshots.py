"""The `[snapshot]` table of a profile."""

from pydantic import ByteSize, Field

from domain.core.durations import Seconds
from domain.core.values import Value


class SnapshotSettings(Value):
    max_file_size: ByteSize = ByteSize(50 * 2**20)
    """The largest file in a code snapshot. List larger ones under `data`."""
    max_total_size: ByteSize = ByteSize(500 * 2**20)
    """The largest code snapshot. Every job gets a copy of it."""
    max_files: int = Field(default=20_000, gt=0)
    """The most files in a code snapshot."""
    max_data_files: int = Field(default=2_000_000, gt=0)
    """The most files under one `data` path."""
    max_data_links: int = Field(default=500, ge=0)
    """The most links under one `data` path that lead outside all listed data."""
    program_timeout: Seconds = 60
    """How long git, or the study's Python, may take to say what it holds."""
