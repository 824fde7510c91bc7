"""What agents and people jot down in a project. No note is evidence, or enters a paper."""

from typing import Annotated, Literal

from pydantic import Field

from domain.fields import Text
from domain.ideas import IdeaCard
from domain.values import Value


class Note(Value):
    kind: Literal["evidence", "claim", "idea"]
    text: Annotated[Text, Field(max_length=10_000)]
    cites: tuple[str, ...] = Field(default=(), max_length=100)
    """Ids of jobs or of the analysis's claims."""
    card: IdeaCard | None = None
