"""The `[manuscript]` table of a profile."""

from pydantic import ByteSize, Field

from domain.core.durations import Seconds
from domain.core.values import Value


class ManuscriptSettings(Value):
    max_bibliography_size: ByteSize = ByteSize(20 * 2**20)
    """The largest BibTeX or RIS file."""
    max_section_size: ByteSize = ByteSize(2**20)
    """The largest Markdown section."""
    max_drafted_size: ByteSize = ByteSize(24 * 1024)
    """The largest section that the writer may write."""
    max_dossier_part: ByteSize = Field(default=ByteSize(64 * 1024), ge=1024)
    """The size at which each part of the writer's prompt, such as the placeholders, is clipped."""
    max_writing_size: ByteSize = ByteSize(500 * 2**20)
    """The most that the PI's sections or LaTeX paper may hold, figures included."""
    max_writing_files: int = Field(default=5000, gt=0)
    """The most files that the PI's sections or LaTeX paper may have."""
    max_listed_references: int = Field(default=30, ge=0)
    """A bibliography up to this size is listed whole when the PI writes no related work."""
    max_figures: int = Field(default=60, ge=0)
    """The most figures of results in a manuscript. Its tables always hold every result."""
    system_fonts: bool = True
    """Whether this machine's fonts may set the characters that the built-in fonts lack."""
    latexmk: str = "latexmk"
    """The program that builds the PI's own LaTeX: a name on PATH, or a path."""
    latex_timeout: Seconds = 300
    """The longest that one build of the PI's own LaTeX may take."""
