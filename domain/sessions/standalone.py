"""Agents' work that belongs to no project, such as a team's review of a folder."""

from datetime import datetime
from typing import Literal

from domain.core.errors import Code
from domain.core.people import Actor
from domain.core.spending import Limits
from domain.core.values import Blob, Problem, Value


class StandaloneTask(Value):
    """Agents' work outside any project. It has its own session, whose id its assignment shares."""

    kind: Literal["review", "harness"]
    label: str
    by: str
    request: Blob
    limits: Limits
    models: dict[str, str] | None = None
    """Ids of the profile's models, by role."""
    deadline: datetime | None = None


def consent_needed(actor: Actor, command: str) -> Problem | None:
    """Why a standalone task must wait for a person, if it was an agent that asked for it."""
    message = f"it would spend money, so a person starts it: `{command}`."
    return Problem(code=Code.CONSENT_REQUIRED, message=message) if actor.kind == "agent" else None
