"""What agents jot down in a project. No note is evidence, or enters a paper."""

from typing import Annotated, Literal

from pydantic import Field

from domain.core.fields import Text
from domain.core.values import Value, digest
from domain.literature.ideas import IdeaCard, NoveltyAudit
from domain.study.claims import Verdict

NoteText = Annotated[Text, Field(max_length=10_000)]


class Note(Value):
    kind: Literal["evidence", "claim", "idea"]
    text: NoteText
    cites: tuple[str, ...] = Field(default=(), max_length=100)
    """The ids of the jobs that the note cites, or for a claim, of the contract's comparisons."""
    asserts: Verdict | None = None
    """The verdict that a claim's author takes those comparisons to have."""
    card: IdeaCard | None = None
    audit: NoveltyAudit | None = None

    @property
    def id(self) -> str:
        return f"note-{digest(self)[:8]}"
