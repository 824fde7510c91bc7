"""The `[literature]` table of a profile."""

from domain.literature import SourceName
from domain.values import Value


class LiteratureSettings(Value):
    default_sources: tuple[SourceName, ...] = ("openalex", "crossref", "arxiv")
    """Where a project that begins as a name searches, unless `--source` says otherwise."""
