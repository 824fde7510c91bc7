"""What a team is given to review."""

from typing import Literal

from domain.core.values import Blob, Value, digest
from domain.teams.team import Team

Cause = Literal["secret", "not text", "too large", "unreadable", "link", "too many"]


class Omission(Value):
    path: str
    cause: Cause


class ReviewSubject(Value):
    name: str
    files: Blob
    """A `Tree` of UTF-8 text with no secrets. Under a PDF's name is the PDF's text."""
    opening: tuple[str, ...] = ()
    """The paths whose text goes into a reviewer's prompt, as far as they fit."""
    omissions: tuple[Omission, ...] = ()


class ReviewRequest(Value):
    """What a team is asked to review. It omits models and limits, so a review can switch them."""

    team: Team
    subject: ReviewSubject
    focus: str = ""
    take: int = 1
    """A number that tells apart fresh reviews of the same subject by the same team."""

    @property
    def id(self) -> str:
        return f"review-{digest(self)[:12]}"
