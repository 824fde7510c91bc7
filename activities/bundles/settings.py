"""The `[bundle]` table of a profile."""

from pydantic import ByteSize

from domain.values import Value


class BundleSettings(Value):
    max_data_size: ByteSize = ByteSize(50 * 2**20)
    """Data up to this total size travels in the bundle. The rest is listed by hash."""
