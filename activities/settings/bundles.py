"""The `[bundle]` table of a profile."""

from pydantic import ByteSize, Field

from domain.core.values import Value


class BundleSettings(Value):
    max_data_size: ByteSize = ByteSize(50 * 2**20)
    """Data up to this total size travels in the bundle. The rest is listed by hash."""
    max_unread_size: ByteSize = ByteSize(64 * 2**10)
    """A larger binary file of the code is listed by hash if no run read it."""
    max_files: int = Field(default=1_000_000, gt=0)
    """The most files in a bundle that is checked."""
    max_size: ByteSize = ByteSize(64 * 2**30)
    """The largest bundle that is checked, unpacked."""
    max_record_size: ByteSize = ByteSize(2**30)
    """The largest file that a check holds in memory, such as the event log or a job's log."""
    max_memory: ByteSize = ByteSize(768 * 2**20)
    """The most memory that `scholar verify` spends on checking a bundle."""
