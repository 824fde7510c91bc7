"""What a team is given to review."""

from typing import Literal

from domain.core.values import Blob, Value, digest
from domain.teams.team import Team

Cause = Literal["secret", "not text", "too large", "unreadable", "link", "too many"]


class Omission(Value):
    path: str
    cause: Cause


class Subject(Value):
    name: str
    files: Blob
    """A `Tree` of UTF-8 text with no secrets. Under a PDF's name is the PDF's text."""
    opening: tuple[str, ...] = ()
    """The paths that a reviewer's prompt holds, as far as they fit."""
    omissions: tuple[Omission, ...] = ()


class ReviewRequest(Value):
    """Models and limits are no part of it, so a review can go on under others."""

    team: Team
    subject: Subject
    focus: str = ""
    take: int = 1
    """Counts the reviews that were asked for afresh, of the same things."""

    @property
    def id(self) -> str:
        return f"review-{digest(self)[:12]}"
