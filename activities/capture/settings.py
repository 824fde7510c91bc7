"""The `[snapshot]` table of a profile."""

from pydantic import ByteSize

from domain.values import Value


class SnapshotSettings(Value):
    max_file_size: ByteSize = ByteSize(50 * 2**20)
    """The largest file in a code snapshot. List larger ones under `data`."""
