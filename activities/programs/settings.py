"""The `[programs]` table of a profile."""

from pathlib import Path

from domain.values import Value


class ProgramSettings(Value):
    temporal: Path | None = None
    """The Temporal CLI. Default: the one on PATH, else a download."""
    bwrap: Path | None = None
    """bubblewrap. Default: the one on PATH, else a download."""
