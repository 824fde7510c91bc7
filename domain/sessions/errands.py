"""Agents' work that belongs to no project, such as a team's review of a folder."""

from datetime import datetime
from typing import Literal

from domain.spending import Limits
from domain.values import Blob, Value


class Errand(Value):
    """It has a session to itself, and its one assignment has the session's id."""

    kind: Literal["review", "harness"]
    label: str
    by: str
    request: Blob
    limits: Limits
    models: dict[str, str] | None = None
    """Ids of the profile's models, by role."""
    deadline: datetime | None = None
