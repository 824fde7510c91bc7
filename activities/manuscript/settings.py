"""The `[manuscript]` table of a profile."""

from pydantic import ByteSize

from domain.values import Value


class ManuscriptSettings(Value):
    max_bibliography_size: ByteSize = ByteSize(20 * 2**20)
    """The largest BibTeX or RIS file."""
