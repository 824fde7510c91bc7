"""Agents' work that belongs to no project, such as a team's review of a folder."""

from typing import Literal

from domain.spending import Limits
from domain.values import Blob, Value


class Errand(Value):
    """It has a session to itself, and its one assignment has the session's id."""

    kind: Literal["review"]
    label: str
    by: str
    request: Blob
    limits: Limits
