"""The `[teams]` table of a profile."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field

from domain.core.durations import Seconds
from domain.core.fields import PathText, as_list
from domain.core.values import Value


def _anchored(path: str) -> str:
    if not path.startswith(("/", "~")):
        raise ValueError("give an absolute path, or one that starts with `~`.")
    return path


class TeamSettings(Value):
    folders: Annotated[
        tuple[Annotated[PathText, AfterValidator(_anchored)], ...], BeforeValidator(as_list)
    ] = ()
    """Folders that hold teams. They rank after a repository's own, and in this order."""
    rounds: int = Field(default=2, ge=0, le=20)
    """How many rounds of escalations a review may have."""
    show_code: bool = False
    """Whether a study's reviewers may read its code, which is then sent to their models."""
    max_manifest_size: ByteSize = Field(default=ByteSize(256 * 1024), gt=0)
    """The largest `team.json`."""
    max_card_size: ByteSize = Field(default=ByteSize(32 * 1024), gt=0)
    """The largest persona card."""
    max_conventions_size: ByteSize = Field(default=ByteSize(64 * 1024), gt=0)
    """The largest `TEAM.md`."""
    max_files: int = Field(default=20_000, gt=0)
    """The most files in a folder that is reviewed."""
    max_file_size: ByteSize = Field(default=ByteSize(50 * 2**20), gt=0)
    """The largest file that is reviewed. In a folder, larger ones are left out and named."""
    max_total_size: ByteSize = Field(default=ByteSize(500 * 2**20), gt=0)
    """The largest folder that is reviewed."""
    max_pdfs: int = Field(default=50, gt=0)
    """The most PDFs that are read in a folder. Deeper ones are left out and named."""
    max_shown: ByteSize = Field(default=ByteSize(96 * 1024), gt=0)
    """How much of a manuscript is in a reviewer's prompt. Its tools read the rest."""
    page_size: ByteSize = Field(default=ByteSize(16 * 1024), ge=1024)
    """How much a file tool returns at once. Keep it under `agents.max_tool_result`."""
    search_timeout: Seconds = 30
    """How long a reviewer's search of the files may take."""
